// node label.mjs MESSAGES LABELS
// Labels each message that LABELS does not have yet. Exits 0 when all have a label, 1 when some are held, and 2 when it cannot go on.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';

const [messagesFile, labelsFile] = process.argv.slice(2);
const { GATEWAY_URL = 'http://127.0.0.1:8080', GATEWAY_API_KEY = 'none' } = process.env;
const gateway = GATEWAY_URL.replace(/(\/v1)?\/?$/, '');

function stop(why) {
  console.error(why);
  process.exit(2);
}

if (!labelsFile) stop('Usage: node label.mjs MESSAGES LABELS');

const read = (file) => new TextDecoder().decode(readFileSync(file));
const rows = (file) =>
  read(file)
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => JSON.parse(line));

// The canary asks with the same file, so it proves the prompt that the job sends.
const system = read(new URL('prompt.md', import.meta.url)).trim();

/** The body holds no time or run id: a person's answer is found again by the request's bytes. */
function ask(text) {
  const messages = [
    { role: 'system', content: system },
    { role: 'user', content: text },
  ];
  return fetch(`${gateway}/v1/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${GATEWAY_API_KEY}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'labels', messages, temperature: 0 }),
  }).catch(({ cause }) => stop(`Cannot reach ${gateway} (${cause?.message}). Start the gateway, or set GATEWAY_URL.`));
}

const done = new Set(existsSync(labelsFile) ? rows(labelsFile).map(({ id }) => id) : []);
let held = 0;
for (const { id, text } of rows(messagesFile).filter(({ id }) => !done.has(id))) {
  const response = await ask(text);
  const { choices, error } = await response.json();
  if (response.ok) {
    const { label } = JSON.parse(choices[0].message.content);
    const source = { by: response.headers.get('x-canarygate-model'), request: response.headers.get('x-request-id') };
    appendFileSync(labelsFile, `${JSON.stringify({ id, label, ...source })}\n`);
    done.add(id);
  } else if (error.code === 'held_for_review') {
    console.log(`${id} is held as ${error.queue_id} (${error.reason})`);
    held++;
  } else {
    stop(`${id} was neither labelled nor held: ${error.message}`);
  }
}
console.log(`${done.size} labelled, ${held} held`);
process.exitCode = held > 0 ? 1 : 0;
