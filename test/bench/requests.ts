import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Machine } from './machine.ts';

export interface Shape {
  bytes: number;
  /** The name of the mock's reply. */
  reply?: string;
  model?: string;
  stream?: boolean;
  /** One message with the instructions and the diff, in place of two. */
  diffFirst?: boolean;
  /** More fields of the body. */
  fields?: object;
  /** The same bytes each time. */
  repeated?: boolean;
}

export const INSTRUCTIONS = 'You are a code reviewer';
export const FILE = 'src/orders/checkout.ts';
/** load.lua writes each request's own number over this. */
export const SERIAL = '############';
const VARIANTS = 8;

/** The nth name in every diff. A diff has one for each 400 bytes, or more. */
export const symbol = (n: number) => `order_${n}`;

const LINES: ((name: string, n: number) => string)[] = [
  (name) => `   const ${name} = await repository.findOne({ where: { id: request.params.id } });`,
  (name) => `-  if (!${name}) throw new Error("not found: " + request.params.id);`,
  (name) => `+  if (!${name}) throw new NotFound(\`No order "\${request.params.id}"\\n\`);`,
  (name) => `+\tconst digits = /^\\d+(?:\\.\\d{2})?$/.exec(${name}.total);`,
  (name, n) => `@@ -${n * 7},6 +${n * 7 + 2},8 @@ export async function load(${name}: Order) {`,
  (name) => `   logger.info({ id: ${name}.id, items: ${name}.items.length }, 'order loaded');`,
  (name) => `-  return ${name}.items.map((item) => item.price * item.count).reduce(add, 0);`,
  (name) => `+  return sum(${name}.items, ({ price, count }) => price * count);`,
  (name) => `+  // Größe prüfen — ${name}: 合計は税込み, итог в € ✅ 🚚`,
];

const sizeInJson = (text: string) => Buffer.byteLength(JSON.stringify(text)) - 2;

export function diffOf(bytes: number, variant: number) {
  let diff = `diff --git a/${FILE} b/${FILE}\n--- a/${FILE}\n+++ b/${FILE}\n`;
  let room = bytes - sizeInJson(diff);
  for (let n = 0; ; n++) {
    const line = `${LINES[(n + variant) % LINES.length]!(symbol(n), n)}\n`;
    if (sizeInJson(line) > room) return diff + ' '.repeat(room);
    diff += line;
    room -= sizeInJson(line);
  }
}

function bodyOf({ reply = 'review.json', model = 'review', stream, diffFirst, repeated, fields }: Shape, diff: string) {
  const system = `[reply ${reply}] ${INSTRUCTIONS}. Answer with the "severity", "path" and "reason" of the worst problem.`;
  const user = `change ${repeated ? 1 : SERIAL}\nfile: ${FILE}\n\n${diff}`;
  const messages = diffFirst
    ? [{ role: 'user', content: `${system}\n\n${user}` }]
    : [
        { role: 'system', content: system },
        { role: 'user', content: user },
      ];
  return JSON.stringify({ model, messages, temperature: 0, stream, ...fields });
}

/** Writes chat requests of exactly `bytes`, each with another diff, and gives their files. */
export function writeRequests(machine: Machine, shape: Shape): string[] {
  const folder = machine.folder('requests');
  const room = shape.bytes - Buffer.byteLength(bodyOf(shape, ''));
  return Array.from({ length: shape.repeated ? 1 : VARIANTS }, (_, variant) => {
    const file = join(folder, `${variant}.json`);
    writeFileSync(file, bodyOf(shape, diffOf(room, variant)));
    return file;
  });
}
