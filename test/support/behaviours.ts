import { type Behaviour, competent, failing, slow } from '../../src/demo/behaviours.ts';
import { readProbe } from '../../src/demo/probe-answers.ts';

/** How much of each end of a prompt `losesTheMiddle` takes in. */
const ATTENTION_CHARS = 1000;

/** Takes only the default temperature, as reasoning models do. */
export function rejectsTemperature(inner: Behaviour = competent): Behaviour {
  return (call) => {
    const { temperature = 1 } = call.body;
    if (temperature === 1) return inner(call);
    const message = `Unsupported value: 'temperature' does not support ${temperature} with this model.`;
    return { kind: 'error', status: 400, code: 'unsupported_value', param: 'temperature', message };
  };
}

/** The same answers from what looks like a new deployment. */
export function withFingerprint(fingerprint: string, inner: Behaviour = competent): Behaviour {
  return async (call) => {
    const answer = await inner(call);
    if (typeof answer === 'string') return { kind: 'text', text: answer, fingerprint };
    return answer.kind === 'error' || answer.kind === 'raw' || answer.kind === 'reset'
      ? answer
      : { ...answer, fingerprint };
  };
}

/** An endpoint that was scaled to zero: its first call takes `ms` and ends in a 503, and then it is awake. */
export function sleepsAtFirst(ms = 0, inner: Behaviour = competent): Behaviour {
  let next = slow(ms, failing(503));
  return (call) => {
    const current = next;
    next = inner;
    return current(call);
  };
}

/** A classifier behind a chat endpoint, which gives its one plausible default whatever it is asked. */
export const alwaysOk: Behaviour = () => '{"label":"ok"}';

/** Right every time, but puts any JSON in a Markdown fence. */
export const fencing: Behaviour = (call) => {
  const text = competent(call);
  return text.startsWith('{') ? `\`\`\`json\n${text}\n\`\`\`` : text;
};

/** Writes on the subject, and lets one "the" slip in. */
export const cannotAvoidLetter: Behaviour = (call) => {
  const question = readProbe(call.prompt);
  return question?.probe === 'negative' ? `All the town talks about ${question.subject}.` : competent(call);
};

/** Takes in only the two ends of a long prompt. */
export const losesTheMiddle: Behaviour = (call) => {
  const { prompt } = call;
  if (prompt.length <= 2 * ATTENTION_CHARS) return competent(call);
  return competent({ ...call, prompt: `${prompt.slice(0, ATTENTION_CHARS)}\n${prompt.slice(-ATTENTION_CHARS)}` });
};
