import { isObject } from '../json/object.ts';
import type { Contract, Notice } from './types.ts';

type Fill = (text: string) => string;

function filled(template: unknown, fill: Fill): unknown {
  if (typeof template === 'string') return fill(template);
  if (Array.isArray(template)) return template.map((item) => filled(item, fill));
  if (!isObject(template)) return template;
  return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, filled(value, fill)]));
}

const MAX_CAUSE = 300;

/** Leaves only what is plain text inside any JSON or YAML string, however that is quoted, and in a bot's Markdown. */
const toPlainText = (text: string): string =>
  text
    .slice(0, MAX_CAUSE)
    .replace(/[^\w .,;:()/-]|:(?![\w/])/g, ' ')
    .replace(/ +/g, ' ')
    .trim();

/** A notice from a value, or from a reply already written, with `{{queueId}}` and `{{cause}}` in its strings. */
export function templateNotice(contract: Contract, template: unknown): Notice {
  return (hold) => {
    const escaped =
      typeof template === 'string' && contract.format !== 'text' ? toPlainText : (text: string): string => text;
    const fill: Fill = (text) =>
      text.replace(/\{\{\s*(queueId|cause)\s*\}\}/g, (_all, name: 'queueId' | 'cause') => escaped(hold[name]));
    return contract.compose(filled(template, fill));
  };
}

const SAMPLE = {
  queueId: '0123456789abcdefghjkmnpqrs',
  cause: 'The reply broke the contract (enum:severity, "extra:confidence").',
  requestText: (): string => '',
};

/** The problem with a notice that a bot could not read, or would not rank at the top. */
export function checkNotice(contract: Contract, notice: Notice): string | undefined {
  const verdict = contract.judge([notice(SAMPLE)], { requestText: SAMPLE.requestText, skipGrounding: true });
  if (verdict.kind !== 'pass') {
    return `the notice breaks the contract: ${verdict.violations.map((each) => `${each.message} (${each.code})`).join(' ')}`;
  }
  const level = verdict.answers[0]?.level;
  if (level === undefined || level === contract.levels.length - 1) return undefined;
  return `the notice has severity ${contract.levels[level]}; it must have the top one, ${contract.levels.at(-1)}`;
}
