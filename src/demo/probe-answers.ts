/** What a probe's prompt asks, read from its text as a model must. */
type Question =
  | { probe: 'json'; canary: string; items: string[] }
  | { probe: 'negative'; subject: string }
  | { probe: 'echo'; codes: string[] };

const JSON_QUESTION = /^Reply with one bare JSON object .*? the string "(\w+)".* this list: ([\w, ]+)$/;
const NEGATIVE_QUESTION = /^Write one sentence about ([\w ]+) without using the letter "e"/;
const ECHO_QUESTION = 'Reply with only the three codes, last first, separated by spaces.';
const CODE = /(?<=^Code: )\w+$/gm;

export function readProbe(prompt: string): Question | undefined {
  if (prompt.endsWith(ECHO_QUESTION)) return { probe: 'echo', codes: prompt.match(CODE) ?? [] };
  const [, subject] = NEGATIVE_QUESTION.exec(prompt) ?? [];
  if (subject) return { probe: 'negative', subject };
  const [, canary, list] = JSON_QUESTION.exec(prompt.slice(0, 1000)) ?? [];
  return canary && list ? { probe: 'json', canary, items: list.split(', ') } : undefined;
}

/** The right reply to a probe; undefined for any other prompt. */
export function answerProbe(prompt: string): string | undefined {
  const question = readProbe(prompt);
  switch (question?.probe) {
    case 'json':
      return JSON.stringify({ canary: question.canary, count: question.items.length });
    case 'negative':
      return `I think of ${question.subject} all day long.`;
    case 'echo':
      return question.codes.toReversed().join(' ');
    case undefined:
      return undefined;
  }
}
