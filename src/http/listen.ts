import type { Server, ServerResponse } from 'node:http';
import { type AddressInfo, Server as NetServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../app/resources.ts';
import { Service } from '../app/service.ts';
import { checkExposure } from '../config/access.ts';
import { ConfigError } from '../config/error.ts';
import type { Config } from '../config/types.ts';
import { Admission } from './admission.ts';
import { buildServer } from './server.ts';

/** A gateway that is taking requests. */
export interface Listening {
  url: string;
  service: Service;
  /** Throws `ConfigError`, and changes nothing, if the configuration cannot be applied. */
  reload(config: Config): Promise<void>;
  /** Takes no new connections, lets the requests under way finish, and closes the store. */
  close(): Promise<void>;
}

/** Room for a burst of connections. The system may allow fewer. */
const BACKLOG = 8192;
const DRAIN_POLL_MS = 25;

/** Makes every response emit `close`, and gives a way to close idle connections that cuts no reply short. */
function trackConnections(server: Server): () => void {
  /** With each, the responses to pipelined requests that await their turn. Node tells those nothing of a hang-up. */
  const connections = new Map<Socket, Set<ServerResponse> | undefined>();
  server.on('connection', (socket: Socket) => {
    connections.set(socket, undefined);
    socket.once('close', () => {
      for (const response of connections.get(socket) ?? []) response.destroy().emit('close');
      connections.delete(socket);
    });
  });
  server.prependListener('request', ({ socket }, response) => {
    if (response.socket) return;
    const waiting = connections.get(socket) ?? new Set();
    connections.set(socket, waiting.add(response));
    response.once('socket', () => waiting.delete(response));
  });
  return () => {
    // Node counts a connection as idle once its reply is written, though the client may have yet to read it.
    if (![...connections.keys()].some(({ writableLength }) => writableLength > 0)) server.closeIdleConnections();
  };
}

/** Opens the store, binds the port and starts the background work. */
export async function listen(config: Config, runtime: Runtime): Promise<Listening> {
  checkExposure(config);
  const service = await Service.open(config, runtime);
  const admission = new Admission();
  const api = await buildServer(service, admission);
  const closeIdle = trackConnections(api.server);
  const limitSlowClients = (): void => {
    api.server.requestTimeout = service.app.config.timeouts.client;
    api.server.headersTimeout = service.app.config.timeouts.client;
  };
  limitSlowClients();
  const { host, port } = config.listen;
  try {
    await api.listen({ host, port, backlog: BACKLOG });
  } catch (error) {
    await service.close();
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new ConfigError(
      `Cannot listen on ${host}, port ${port}: ${error.message}. Set HOST and PORT, or listen, to an address that is free.`,
    );
  }
  service.start();

  const bound = api.server.address() as AddressInfo;
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    service,
    async reload(next) {
      checkExposure(next);
      await service.reload(next);
      limitSlowClients();
    },
    async close() {
      // Only stops listening. The HTTP server's own `close` would also stop timing out slow senders.
      const closed = new Promise((resolve) => NetServer.prototype.close.call(api.server, resolve));
      // Clients that keep a connection busy are told to go elsewhere, or they could keep this process up for ever.
      api.server.prependListener('request', (_request, response) => response.setHeader('connection', 'close'));
      const sweep = setInterval(closeIdle, DRAIN_POLL_MS);
      await service.app.canary.stop();
      // This also waits for a request whose client has gone and whose hold is being stored.
      do await sleep(DRAIN_POLL_MS);
      while (admission.requests > 0);
      const stragglers = setTimeout(() => api.server.closeAllConnections(), service.app.config.timeouts.store);
      await closed;
      clearInterval(sweep);
      clearTimeout(stragglers);
      await api.close();
      await service.close();
    },
  };
}
