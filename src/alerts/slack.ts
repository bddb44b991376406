import { clip } from '../json/clip.ts';
import type { Channel } from './channel.ts';
import type { Words } from './messages.ts';

const HEADER_CHARS = 150;
const SECTION_CHARS = 3000;

/** Slack parses no mention, link or markup in plain_text. */
const plain = (text: string, max: number): object => ({ type: 'plain_text', text: clip(text, max), emoji: false });

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Not a button: Slack shows a warning beside one whose click no app answers. */
function linkTo(url: string): object {
  const text = `<${escaped(url).replaceAll('|', '%7C')}|Open the console>`;
  return { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } };
}

function message({ title, evidence, next, link }: Words): object {
  const sections = [evidence, next].map((lines) => lines.join('\n').trim()).filter(Boolean);
  return {
    // The notification's text cannot be plain_text, so it is escaped and its parsing is switched off.
    text: escaped(title),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(title, HEADER_CHARS) },
      ...sections.map((text) => ({ type: 'section', text: plain(text, SECTION_CHARS) })),
      ...(link ? [linkTo(link)] : []),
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
