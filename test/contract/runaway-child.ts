import { judged, said } from './replies.ts';
import { RUNAWAYS } from './runaway.ts';

const SIZES = [30_000, 100_000, 1_000_000, 6_000_000];

for (const [name, [contract, write]] of Object.entries(RUNAWAYS)) {
  console.log(JSON.stringify([name, ...SIZES.map((size) => judged(contract, [said(write(size))], 'x').kind)]));
}
