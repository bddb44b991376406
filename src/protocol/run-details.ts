// Where bots write the day or the folder of a run into a prompt. Each is looked for only in that bot's own prompt, and
// only where no diff can stand.
import type { Span } from '../json/scan.ts';

/** Enough of a request's first message to hold its role and its first sentence. */
export const HEAD_BYTES = 200;

const PR_AGENT = /(?<!\\)"(?:\\n)*(?:You are PR-Reviewer,|Organizational standards and review skills)/;
const PR_INFO = Buffer.from('--PR Info--');
const PR_DATE = /^(?:\\n)+Today's Date: \d{4}-\d\d-\d\d(?=(?:\\n)+Title: ')/;

const CODE_REVIEW_GPT = /(?<!\\)"You are an expert [^"]{1,40} developer, your task is to review a set of pull/;
/** Its files are JSON inside the message, so the same text in a file has more backslashes. */
const FILE_NAME = Buffer.from(String.raw`{\"fileName\":\"`);
const PATH_BYTES = 512;

/** A path does not say where its checkout ends, so only these are taken for one. */
const CHECKOUTS = [
  // GitHub Actions
  /^[^"]*?\/(?:work|_work|__w)\/([^/"]+)\/\1\//,
  // GitLab's runners
  /^[^"]*?\/builds\/[\w-]{8,}\/\d+\//,
  // Azure Pipelines
  /^[^"]*?\/(?:work|_work|__w)\/\d+\/s\//,
  /^[^"]*?\/jenkins[^/"]*\/(?:agent\/)?workspace\/[^/"]+\//,
  /^(?:\/private)?(?:\/tmp|\/var\/folders\/[^/"]+\/[^/"]+\/T)\/[^/"]+\//,
];

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

function prAgentDate(conversation: Buffer): Span[] {
  const found = conversation.indexOf(PR_INFO);
  if (found < 0) return [];
  const start = found + PR_INFO.length;
  const line = PR_DATE.exec(conversation.toString('latin1', start, start + HEAD_BYTES))?.[0];
  return line ? [{ start, end: start + line.length }] : [];
}

function checkoutPaths(conversation: Buffer, folder: string | undefined): Span[] {
  const spans: Span[] = [];
  const named = folder && Buffer.from(escaped(escaped(`${folder}/`))).toString('latin1');
  let root: string | undefined;
  for (let at = conversation.indexOf(FILE_NAME); at >= 0; at = conversation.indexOf(FILE_NAME, at + 1)) {
    const start = at + FILE_NAME.length;
    root ??= named ?? knownCheckout(conversation.toString('latin1', start, start + PATH_BYTES));
    if (!root) break;
    const end = start + root.length;
    if (conversation.toString('latin1', start, end) === root) spans.push({ start, end });
  }
  return spans;
}

function knownCheckout(path: string): string | undefined {
  return CHECKOUTS.map((layout) => layout.exec(path)?.[0]).find(Boolean);
}

/** The parts of a conversation's JSON that differ between two runs on one diff. `folder` is the checkout, if the client named it. */
export function runDetails(head: string, conversation: Buffer, folder: string | undefined): Span[] {
  if (PR_AGENT.test(head)) return prAgentDate(conversation);
  return CODE_REVIEW_GPT.test(head) ? checkoutPaths(conversation, folder) : [];
}

/** The texts that agents write about their surroundings: how each starts, what a run changes in it, and where the agent works. */
const AGENT_TEXTS: { start: RegExp; details: RegExp; workplace?: RegExp }[] = [
  // Codex
  {
    start: /^<environment_context>/,
    details: /(?<=<(?:root|path|current_date|timezone)>)[^<]*/g,
    workplace: /(?<=<cwd>)[^<]*/g,
  },
  { start: /^# AGENTS\.md instructions for /, details: /^.*/g },
  { start: /^<skills_instructions>/, details: /(?<=^- `r\d{1,3}` = ).*/gm },
  // Claude Code
  { start: /^x-anthropic-billing-header:/, details: /^.*/g },
  {
    start: /^<system-reminder>|^The following deferred tools/,
    details: /(?<=^Today's date is )\d{4}-\d\d-\d\d|(?<=^ - OS Version: ).*/gm,
    workplace: /(?<=^ - Primary working directory: ).*/gm,
  },
];

/** Two runs in different folders of one repository may be set the same task, and review different files. */
function withinCheckout(workplace: string, folder: string | undefined): string {
  const path = `${workplace}/`;
  const root = folder === undefined ? knownCheckout(path.slice(0, PATH_BYTES)) : `${folder}/`;
  return root && path.startsWith(root) ? path.slice(root.length) : path;
}

export function withoutRunDetails(text: string, folder: string | undefined): string {
  const known = AGENT_TEXTS.find(({ start }) => start.test(text));
  if (!known) return text;
  const rest = text.replace(known.details, '');
  return known.workplace ? rest.replace(known.workplace, (path) => withinCheckout(path, folder)) : rest;
}
