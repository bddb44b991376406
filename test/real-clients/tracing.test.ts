// otel-tui is the OpenTelemetry Collector with a screen in place of its exporters, so its spans are read through tmux.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import { DIALECTS } from '../apis/dialects.ts';
import { eventually, scratchFolder, settingsFor } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { needProgram } from '../support/programs.ts';
import { freePort } from '../support/redis.ts';
import { fromCondaForge } from './install.ts';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const PARENT = '00f067aa0ba902b7';

const install = () => ({
  collector: join(fromCondaForge('otel-tui=0.7.1'), 'otel-tui'),
  tmux: needProgram('tmux', { apt: 'tmux', brew: 'tmux' }),
});
beforeAll(() => void install());

async function startCollector() {
  const programs = install();
  const HOME = scratchFolder();
  const env = { HOME, LANG: 'C.UTF-8' };
  const tmux = (...args: string[]) =>
    execFileSync(programs.tmux, ['-S', join(HOME, 'tmux'), ...args], { env, encoding: 'utf8' });
  const port = await freePort();
  const options = `--host 127.0.0.1 --http ${port} --grpc 0 --disable-internal-metrics`.split(' ');
  tmux('new-session', '-d', '-x', '300', '-y', '120', programs.collector, ...options);
  const pid = Number(tmux('display-message', '-p', '#{pane_pid}'));
  // It outlives its terminal, and tmux ends with it.
  onTestFinished(() => void process.kill(pid, 'SIGKILL'));
  const url = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(url));
  const screen = () => tmux('capture-pane', '-p');

  /** The details of each span of the only trace, parents first. */
  const spans = async (count: number) => {
    await eventually(() => expect(screen()).toContain(`span count: ${count}`));
    const read: { id: string; parent: string; name: string; text: string }[] = [];
    while (read.length < count) {
      tmux('send-keys', read.length === 0 ? 'Enter' : 'Down');
      const span = await eventually(() => {
        const text = screen();
        const [id, parent, name] = ['span id', 'parent span id', 'name'].map(
          (label) => new RegExp(`──${label}: (.*?)  `).exec(text)![1]!,
        ) as [string, string, string];
        expect(id).not.toBe(read.at(-1)?.id);
        return { id, parent, name, text };
      });
      read.push(span);
    }
    return read;
  };
  return { url, spans };
}

test.each([
  ['http/protobuf', DIALECTS[0]!],
  ['http/protobuf', DIALECTS[1]!],
  ['http/json', DIALECTS[2]!],
])(
  "a collector gets the spans by %s, under the client's trace and with no prompt or reply (%#)",
  async (protocol, api) => {
    const collector = await startCollector();
    const reply = '{"SECRET_KEY":1,"severity":"SECRET_VALUE"}';
    const provider = await startSimulatedProvider({ a: (call) => (call.kind === 'live' ? reply : competent(call)) });
    onTestFinished(() => provider.close());
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'canarygate.yaml'), JSON.stringify(settingsFor(provider.baseUrl, ['a'])));
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
      // The canary's traces would share the screen.
      OTEL_TRACES_SAMPLER: 'parentbased_always_off',
    };
    const gateway = await serveProcess({ cwd, env });
    await gateway.settled();
    const body = { model: 'review', ...api.body([{ role: 'user', content: 'SECRET_PROMPT' }]) };
    const { headers } = await gateway.send('POST', `/v1${api.path}`, body, { traceparent: `00-${TRACE}-${PARENT}-01` });
    await gateway.kill('SIGTERM');

    const spans = await collector.spans(3);
    const parent = spans[0]!.id;
    const showing = (text: string) => expect.stringContaining(text);
    expect(spans).toMatchObject([
      { name: 'route review', parent: PARENT, text: showing(`queue.id: ${headers.get('x-canarygate-queue-id')}`) },
      { name: 'chat a', parent, text: showing('gen_ai.usage.input_tokens') },
      { name: 'verdict', parent, text: showing('gen_ai.evaluation.score.label: violation') },
    ]);
    for (const { text } of spans) {
      expect(text).toContain(`canarygate (${TRACE})`);
      // The resource comes last, so no attribute is off the screen.
      expect(text).toContain('service.name: canarygate');
      expect(text).not.toContain('SECRET');
    }
  },
);
