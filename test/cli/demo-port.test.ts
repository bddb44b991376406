import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../support/gateway.ts';
import { runCli } from '../support/process.ts';

test('--port goes before PORT, and one that is taken or is no port is named', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const demo = (given: string) => runCli(['demo', '--port', given], { cwd: scratchFolder(), env: { PORT: '0' } });
  expect(await demo(`${port}`)).toMatchObject({ code: 2, stderr: expect.stringContaining(`port ${port}`) });
  expect(await demo('http')).toMatchObject({ code: 2, stderr: expect.stringContaining('--port must be a number') });
});
