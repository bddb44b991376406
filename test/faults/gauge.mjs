// Loaded into a gateway's process ahead of the product, to answer its parent's questions about memory and CPU.
import { readFileSync } from 'node:fs';

const MB = 1024 * 1024;

/** On Linux, `maxRSS` starts from the parent's size. */
function peakKb() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
}

process.on('message', () => {
  const { user, system } = process.cpuUsage();
  const rssMb = process.memoryUsage.rss() / MB;
  globalThis.gc();
  const heapMb = process.memoryUsage().heapUsed / MB;
  process.send({ rssMb, heapMb, peakMb: peakKb() / 1024, cpuMs: (user + system) / 1000 });
});
process.channel.unref();
