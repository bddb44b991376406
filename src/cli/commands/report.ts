import ms, { type StringValue } from 'ms';
import type { Example } from '../../report/examples.ts';
import type { Report } from '../../report/schema.ts';
import { CannotRun, type Exit, GOOD } from '../exit.ts';
import type { RemoteOptions } from '../options.ts';
import { utc } from '../output/format.ts';
import { out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';

const MAX_DAYS = 14;
const EXAMPLES_SHOWN = 3;
const REPLY_CHARS = 400;

type Options = RemoteOptions & { since?: string; examples?: boolean };

function hoursOf(since: string): number {
  const time = /^\d{1,4} ?[hd]$/i.test(since) ? ms(since as StringValue) : Number.NaN;
  if (!(time <= ms(`${MAX_DAYS}d`)))
    throw new CannotRun(`--since must be hours or days, such as 6h or 7d, up to ${MAX_DAYS}d, not "${since}".`);
  return time / ms('1h');
}

function showExample(
  { at, requestId, ref, model, message, reply, severity, queueId, delivered }: Example,
  whole?: boolean,
): void {
  const quote = (text: string | undefined): void => {
    if (text !== undefined) out.quote(whole || text.length <= REPLY_CHARS ? text : `${text.slice(0, REPLY_CHARS)}…`);
  };
  out.line();
  out.say(
    styled(
      'dim',
      [utc(at), `request ${requestId}`, ref, queueId && `queue item ${queueId}`].filter(Boolean).join(', '),
    ),
  );
  out.say(`${model}: ${message ?? severity ?? 'another label'}`);
  quote(reply);
  if (!delivered) return;
  out.say(`${delivered.model}, delivered: ${delivered.severity ?? ''}`);
  quote(delivered.reply);
}

function showAnswer(question: string, part: Pick<Report, 'summary' | 'codes' | 'examples'>, all?: boolean): void {
  const [first = '', ...rest] = part.summary;
  out.heading(question);
  out.say(styled('bold', first));
  for (const sentence of rest) out.say(sentence);
  const rows = Object.entries(part.codes).map(([code, count]) => [code, `${count}`]);
  if (rows.length > 0) {
    out.line();
    out.table(['VIOLATION', 'REPLIES'], rows, '  ');
  }
  const groupOf = ({ code, kind }: Example): string => code ?? kind;
  const oneOfEach = part.examples.filter((each, at) => part.examples.map(groupOf).indexOf(groupOf(each)) === at);
  const shown = all ? part.examples : oneOfEach.slice(0, EXAMPLES_SHOWN);
  for (const example of shown) showExample(example, all);
  if (shown.length < part.examples.length)
    out.say(styled('dim', `--examples shows all ${part.examples.length} examples.`));
}

export async function report(route: string, options: Options): Promise<Exit> {
  const query = { hours: options.since === undefined ? undefined : `${hoursOf(options.since)}` };
  const loaded = await (await connect(options)).admin<Report>(path`/routes/${route}/report`, { query });
  present(options, loaded, ({ mode, since, shadow }) => {
    out.say(`The route ${route} is ${mode === 'observe' ? 'observing' : 'enforcing'}. Since ${utc(since)}:`);
    showAnswer(
      mode === 'observe' ? 'What would enforcing have done?' : 'What did enforcing do?',
      loaded,
      options.examples,
    );
    for (const [model, own] of Object.entries(shadow)) showAnswer(`Is ${model} as good?`, own, options.examples);
  });
  return GOOD;
}
