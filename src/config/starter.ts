import { PRESET_NAMES } from '../contract/presets/index.ts';
import { quote } from './config-path.ts';
import { ConfigError } from './error.ts';
import { spelled, suggest } from './suggest.ts';

export const STARTERS: readonly string[] = [...PRESET_NAMES, 'request'];

/** The commented file that `canarygate init` writes. */
export function starterConfig(preset: string = 'review'): string {
  const contract = spelled(preset, STARTERS);
  if (!contract) throw new ConfigError(`There is no preset ${quote(preset)}; ${suggest(preset, STARTERS)}`);
  const fixtures = '\n    # fixtures: [shipped, fixtures.json]  # add cases from your own code';
  return `# canarygate's configuration. Try it with \`canarygate check\`; docs/configuration.md has every key.
# \${NAME} reads the environment, and paths are relative to this file.

providers:
  default:
    baseUrl: "\${CANARY_BASE_URL}"    # such as https://openrouter.ai/api/v1
    apiKey: "\${CANARY_API_KEY:-}"
    # apis: [chat]                   # if it lacks any of chat, responses and messages
    # rpm: 20                        # the canary keeps under a provider's rate limit

# Replace these two with your own models.
models:
  model-a:
    provider: default
    # id: vendor/model-a             # the provider's name for it, if that differs
  model-b:
    provider: default
    # params: { temperature: null }  # sets a request field; null drops it
    # price: { input: 1, output: 4 } # per million tokens, for costs and budgets

routes:
  review:
    models: [model-a, model-b]
    contract: ${contract}
    # The built-in contracts are ${PRESET_NAMES.join(', ')}.
    # With request, each reply is judged by its own request's schema. docs/contracts.md shows how to write your own.
    # mode: observe                  # hold nothing at first; \`canarygate report review\` says what it would have held${contract === 'request' ? '' : fixtures}

# Any address but loopback needs client keys.
# listen: { host: 127.0.0.1, port: 8080 }
# auth:
#   clients: { review-bot: "\${GATEWAY_API_KEY}" }
#   admins: { on-call: "\${ADMIN_TOKEN}" }

# The default store is the folder .canarygate, for one machine. Replicas share a Redis.
# store: { redis: "\${REDIS_URL}" }

# canary: { schedule: "17 6 * * *", timezone: UTC }

# A halted model stays halted until a person promotes it, so someone should hear of it.
# alerts:
#   - { type: slack, url: "\${SLACK_WEBHOOK}" }
`;
}
