import type { Socket } from 'node:net';
import { type buildConnector, errors } from 'undici';

type Connector = buildConnector.connector;

/**
 * One origin's connector, which gives up on a connection after `silenceMs` if no other has been made since it began.
 * An address that swallows packets takes none. A busy one, in a burst of thousands, takes some, so the rest may wait.
 */
export function withConnectTimeout(connect: Connector, silenceMs: number): Connector {
  let made = 0;
  return (options, callback) => {
    const madeBefore = made;
    let givenUp = false;
    let pending: unknown;
    const timer = setTimeout(() => {
      if (made > madeBefore) return;
      givenUp = true;
      const error = new errors.ConnectTimeoutError();
      (pending as Partial<Socket> | undefined)?.destroy?.(error);
      callback(error, null);
    }, silenceMs).unref();
    try {
      // undici returns the socket, except for a proxy's tunnel, though its types do not say so.
      pending = connect(options, (...result) => {
        clearTimeout(timer);
        if (!result[0]) made++;
        if (givenUp) result[1]?.on('error', () => {}).destroy();
        else callback(...result);
      });
    } catch (error) {
      clearTimeout(timer);
      throw error;
    }
  };
}
