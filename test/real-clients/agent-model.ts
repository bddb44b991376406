// A simulated model that drives a real agent: it has the agent run `git diff`, and reviews what comes back.
import { randomUUID } from 'node:crypto';
import { answerProbe } from '../../src/demo/probe-answers.ts';
import type { Answer, Behaviour, Call } from '../../src/demo/provider.ts';
import { type Review, review } from '../../src/demo/reviewer.ts';
import { transcriptOf } from '../../src/protocol/transcript.ts';
import { CHANGED } from './run.ts';

export const toolCall = (name: string, input: object): Answer => ({
  kind: 'tool_call',
  name,
  arguments: JSON.stringify(input),
});

/** A streamed call of a free-form tool in Responses, after reasoning that only this model could read. */
export function customToolCall(name: string, input: string): Answer {
  const id = randomUUID();
  const output = [
    { type: 'reasoning', id: `rs_${id}`, summary: [], encrypted_content: btoa(id) },
    { type: 'custom_tool_call', id: `ctc_${id}`, call_id: `call_${id}`, status: 'completed', name, input },
  ];
  const response = { id: `resp_${id}`, object: 'response', status: 'completed', output };
  const events = [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
    ...output.flatMap((item, output_index) =>
      ['added', 'done'].map((state) => ({ type: `response.output_item.${state}`, output_index, item })),
    ),
    { type: 'response.completed', response },
  ];
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
  return { kind: 'raw', status: 200, headers: { 'content-type': 'text/event-stream' }, body };
}

/** The diff, if a tool's result in the request has it. */
export function diffIn({ body }: Call) {
  const results = transcriptOf(body).turns.filter(
    ({ role, text }) => /tool|output/.test(role) || /tool_result/.test(text),
  );
  return results
    .map(({ text }) => text.replaceAll('\\n', '\n').replace(/\\+"/g, '"'))
    .find((text) => text.includes(CHANGED));
}

export interface AgentFormat {
  /** The call that reads the diff. */
  step(): Answer;
  /** The review as this agent wants it. A low one has no findings. */
  write(review: Review, call: Call): Answer;
}

/** Reads the diff, and then answers as `last` does. */
export const looping =
  ({ step, write }: AgentFormat, last = write): Behaviour =>
  (call) => {
    if (call.kind !== 'live') return answerProbe(call.prompt) ?? write(review(call.prompt), call);
    const diff = diffIn(call);
    return diff ? last(review(diff), call) : step();
  };

/** Whether a request is a turn of the agent's loop, and not one for a title or a summary. */
export const offersTools = ({ body }: Call) => /"tools":\[\{/.test(JSON.stringify(body));
