import type { Channel } from './channel.ts';
import { clip, type Words } from './words.ts';

const HEADER_CHARS = 150;
const SECTION_CHARS = 3000;

/** Slack parses no mention, link or markup in plain_text. */
const plain = (text: string, max: number): object => ({ type: 'plain_text', text: clip(text, max), emoji: false });

function message({ title, evidence, next, link }: Words): object {
  const sections = [evidence, next].map((lines) => lines.join('\n').trim()).filter(Boolean);
  const button = { type: 'button', text: plain('Open the console', HEADER_CHARS), url: link };
  return {
    // The notification's text cannot be plain_text, so it is escaped and its parsing is switched off.
    text: title.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(title, HEADER_CHARS) },
      ...sections.map((text) => ({ type: 'section', text: plain(text, SECTION_CHARS) })),
      ...(link ? [{ type: 'actions', elements: [button] }] : []),
    ],
  };
}

export function slack(url: string): Channel {
  return {
    url,
    posts: (_alert, words) => [{ body: JSON.stringify(message(words)) }],
    classify: () => 'refusal',
    gapMs: 1000,
    throttledMs: 30_000,
  };
}
