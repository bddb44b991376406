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

/** What becomes of the bytes that the server sends. */
interface Treatment {
  rewrite?(text: string): string;
  lagMs?: number;
}

export async function startWire(target: number, treatment: Treatment = {}): Promise<Wire> {
  const sockets = new Set<Socket>();
  let state: 'whole' | 'frozen' | 'severed' = 'whole';
  const join = (from: Socket, to: Socket, { rewrite, lagMs }: Treatment = {}) => {
    sockets.add(from.setNoDelay());
    const pass = (bytes: Buffer) =>
      to.write(rewrite ? Buffer.from(rewrite(bytes.toString('latin1')), 'latin1') : bytes);
    from.on('data', lagMs ? (bytes) => setTimeout(pass, lagMs, bytes) : pass);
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
    join(far, near, treatment);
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
