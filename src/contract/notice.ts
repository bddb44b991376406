import { isObject } from '../json/object.ts';
import type { Choice, Contract, Declared, Hold, Notice } from './types.ts';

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
    const binding = contract.bind(hold.declared);
    return (binding.kind === 'unusable' ? contract : binding.contract).compose(filled(template, fill));
  };
}

const NOTICE_CALL = 'call_notice_';

const isNoticeCall = ({ id }: { id: unknown }): boolean => typeof id === 'string' && id.startsWith(NOTICE_CALL);

/** The notice for one request, or none where an error serves better: its client could not read it, or has had one. */
export function noticeFor(contract: Contract, notice: Notice, hold: Hold): Choice | undefined {
  const binding = contract.bind(hold.declared);
  if (binding.kind !== 'enforced') return undefined;
  const choice = notice(hold);
  if (binding.contract !== contract && problemWith(binding.contract, choice) !== undefined) return undefined;
  if (choice.toolCalls.length === 0 || !contract.agent) return choice;
  // An agent runs the call and asks again, so a notice in every turn would keep it going for ever.
  if (hold.declared?.history().calls.some(isNoticeCall)) return undefined;
  return { ...choice, toolCalls: choice.toolCalls.map((call) => ({ ...call, id: NOTICE_CALL + call.id.slice(-24) })) };
}

const SAMPLE = {
  queueId: '0123456789abcdefghjkmnpqrs',
  cause: 'The reply broke the contract (enum:severity, "extra:confidence").',
  requestText: (): string => '',
};

function problemWith(contract: Contract, notice: Choice): string | undefined {
  const verdict = contract.judge([notice], { requestText: SAMPLE.requestText, skipGrounding: true });
  if (verdict.kind !== 'pass') {
    return `the notice breaks the contract: ${verdict.violations.map((each) => `${each.message} (${each.code})`).join(' ')}`;
  }
  // A final message in place of calls is shown whatever it says.
  if (contract.tool !== undefined && notice.toolCalls.length === 0) return undefined;
  const level = verdict.answers[0]?.level;
  if (level === undefined || level === contract.levels.length - 1) return undefined;
  return `the notice has severity ${contract.levels[level]}; it must have the top one, ${contract.levels.at(-1)}`;
}

/** Takes any payload, so that a notice is checked for all but a schema that only a request can give. */
const ANY_PAYLOAD: Declared = {
  output: () => ({}),
  forcedTool: () => undefined,
  toolSchema: () => ({}),
  ambiguity: () => undefined,
  hasTools: () => true,
  history: () => ({ system: [], asked: [], answered: [], calls: [] }),
};

/** The problem with a notice that a bot could not read, or would not rank at the top. */
export function checkNotice(contract: Contract, notice: Notice): string | undefined {
  const binding = contract.bind(ANY_PAYLOAD);
  return binding.kind === 'unusable' ? binding.message : problemWith(binding.contract, notice(SAMPLE));
}
