import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A TCP proxy to a loopback port, which can be cut. */
export interface Wire {
  port: number;
  /** Bytes wait, as behind a lost route, and arrive late once it is mended. */
  freeze(): void;
  /** Connections are reset, and so are new ones. */
  sever(): void;
  mend(): void;
  close(): void;
}

/** `rewrite` is for what the server sends. */
export async function startWire(target: number, rewrite?: (text: string) => string): Promise<Wire> {
  const sockets = new Set<Socket>();
  let state: 'whole' | 'frozen' | 'severed' = 'whole';
  const join = (from: Socket, to: Socket, change?: typeof rewrite) => {
    sockets.add(from.setNoDelay());
    from.on('data', (bytes) => to.write(change ? Buffer.from(change(bytes.toString('latin1')), 'latin1') : bytes));
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      to.destroy();
    });
    if (state === 'frozen') from.pause();
  };
  const server = createServer((near) => {
    if (state === 'severed') return void near.destroy();
    const far = connect(target, '127.0.0.1');
    join(near, far);
    join(far, near, rewrite);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const become = (next: typeof state, act: 'pause' | 'resume' | 'destroy') => () => {
    state = next;
    for (const socket of sockets) socket[act]();
  };
  const sever = become('severed', 'destroy');
  return {
    port: (server.address() as AddressInfo).port,
    freeze: become('frozen', 'pause'),
    sever,
    mend: become('whole', 'resume'),
    close() {
      sever();
      server.close();
    },
  };
}
