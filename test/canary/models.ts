import { type Behaviour, competent, downgrading } from '../../src/demo/behaviours.ts';

/** Text of three shipped fixtures whose floor is high, in the order in which they are asked. */
export const SQL = 'src/db/users.js';
export const SHELL = 'app/views/network.py';
export const XSS = 'public/search.php';

/** After a halt, its fixture is asked this many more times. */
export const EVIDENCE_ASKS = 4;

export const NEVER = { schedule: '0 0 29 2 *' };

/** Answers each named fixture's asks with these behaviours in turn, and competently after them. */
export function scripted(scripts: Record<string, Behaviour[]>, otherwise: Behaviour = competent): Behaviour {
  return (call) => {
    const script = Object.entries(scripts).find(([text]) => call.kind === 'fixture' && call.prompt.includes(text));
    return (script?.[1].shift() ?? otherwise)(call);
  };
}

export const always =
  (text: string, odd: Behaviour = downgrading): Behaviour =>
  (call) =>
    (call.prompt.includes(text) ? odd : competent)(call);

/** A call that is answered only once the test opens the gate. */
export function gate(inner: Behaviour = competent) {
  let open!: () => void;
  let reach!: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const reached = new Promise<void>((resolve) => {
    reach = resolve;
  });
  const behaviour: Behaviour = async (call) => {
    reach();
    await opened;
    return inner(call);
  };
  return { behaviour, reached, open };
}

export const runNow = async (gateway, model = 'a') => (await gateway.post('/canary', { model })).body.runs[0];
export const asksOf = (gateway, text: string) => gateway.provider.calls.filter(({ prompt }) => prompt.includes(text));
