import { basename } from 'node:path';

/** Each client's names for its base URL and its key. Anthropic's SDK adds the `/v1` itself. */
const CLIENTS = [
  { url: 'OPENAI_BASE_URL', key: 'OPENAI_API_KEY', path: '/v1' },
  { url: 'ANTHROPIC_BASE_URL', key: 'ANTHROPIC_API_KEY', path: '' },
  // LiteLLM and LangChain
  { url: 'OPENAI_API_BASE', key: 'OPENAI_API_KEY', path: '/v1' },
  // PR-Agent
  { url: 'OPENAI__API_BASE', key: 'OPENAI__KEY', path: '/v1' },
  // ChatGPT-CodeReview
  { url: 'OPENAI_API_ENDPOINT', key: 'OPENAI_API_KEY', path: '/v1' },
  // Gito
  { url: 'LLM_API_BASE', key: 'LLM_API_KEY', path: '/v1' },
  // ai-review
  { url: 'LLM__HTTP_CLIENT__API_URL', key: 'LLM__HTTP_CLIENT__API_TOKEN', path: '/v1' },
];

/** The gateway's key stays with the guard, and a token of Anthropic's would be sent in place of the guard's. */
const WITHHELD = new Set(['CANARYGATE_KEY', 'ANTHROPIC_AUTH_TOKEN']);

/** The bot's environment: the caller's own, with every known client pointed at the guard. */
export function botEnvironment(own: NodeJS.ProcessEnv, guard: { url: string; key: string }): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(own).filter(([name]) => !WITHHELD.has(name)));
  for (const { url, key, path } of CLIENTS) {
    env[url] = guard.url + path;
    env[key] = guard.key;
  }
  // A company's proxy cannot reach this machine's loopback.
  const direct = own.no_proxy || own.NO_PROXY;
  env.no_proxy = direct === '*' ? direct : [direct, new URL(guard.url).hostname].filter(Boolean).join();
  env.NO_PROXY = env.no_proxy;
  return env;
}

/** Codex takes its base URL from no variable, so it is given one as a setting. */
export function botCommand([program = '', ...args]: string[], { url }: { url: string }): string[] {
  if (basename(program) !== 'codex') return [program, ...args];
  const provider = `{name="canarygate",base_url="${url}/v1",env_key="OPENAI_API_KEY"}`;
  return [program, '-c', 'model_provider=canarygate', '-c', `model_providers.canarygate=${provider}`, ...args];
}
