import { fault, type UntimedOutcome } from './faults.ts';
import type { ProviderError } from './provider-error.ts';
import type { Call, FaultCode } from './types.ts';

/** How providers tell one kind of error: by a code, or only in words. */
interface Sign {
  codes: RegExp;
  words: RegExp;
}

/** Its words are followed by the model's output, which may speak of anything. */
const BAD_OUTPUT: Sign = {
  codes: /json_validate_failed|tool_use_failed|output_parse_failed|malformed_function_call|invalid_tool_generation/,
  words:
    /error parsing tool call|failed to parse input at pos|model produced (?:output that does not match|invalid (?:content|sequence))/i,
};
const OUTPUT_CUT: Sign = {
  codes: /max_tokens_exceeded/,
  words: /could not finish the message because max_tokens/i,
};
const FILTERED: Sign = {
  codes:
    /content_filter|(?:content|cyber|bio|misalignment)_policy|responsibleaipolicy|data_?inspection_?failed|prohibited_content|moderation_blocked|guardrail_(?:blocked|intervened|violation)/,
  words:
    /content management policy|(?:input|prompt|content|request) (?:was|has been) flagged|content exists risk|content filtering policy|^request blocked:|blocked by (?:\w+ ){0,3}(?:guardrail|content filter)|violated guardrail|violates (?:our )?usage (?:guidelines|polic)|limited access to this content for safety/i,
};
// "Quota" and "billing" alone prove nothing: Gemini and Groq use both words for a limit that lifts within a minute.
const NO_CREDIT: Sign = {
  codes:
    /insufficient_(?:\w+_)?(?:quota|balance|credit|funds)|billing_|exceeded_current_quota|credit_(?:balance_)?exhausted|spend_limit|arrearage/,
  words:
    /credit balance|insufficient (?:account )?(?:balance|credit|funds)|out of credits|(?:specified|api|workspace) usage limits|used all available credits|spend(?:ing)? (?:limit|cap)|key limit exceeded/i,
};
const BAD_KEY: Sign = {
  codes: /invalid_api_key|api_key_invalid|authentication_error|unauthenticated|organization_on_hold/,
  words:
    /api[ _-]?key (?:is |was |has )?(?:not valid|invalid|expired)|(?:invalid|incorrect|pass a valid) (?:x-)?api[ _-]?key/i,
};
const RATE_LIMITED: Sign = {
  codes: /rate_?limit|resource_exhausted|too_many_requests|throttl/,
  words: /rate limit|too many requests|(?:tokens|requests) per (?:min|day)|please wait before/i,
};
const TOO_LONG: Sign = {
  codes: /context_length|context_size|context_window|request_too_large|string_above_max_length|too_many_prompt_tokens/,
  words:
    /context (?:length|size|window|limit)|(?:prompt|input) (?:is )?too (?:long|large)|too many (?:input )?tokens|maximum (?:prompt length|number of tokens)|reduce the length|token limit|must have less than \d+ tokens/i,
};
const BAD_ENDPOINT: Sign = {
  codes: /model_not_found|model_decommissioned|invalid_model|deploymentnotfound|unknown_url/,
  words:
    /no such (?:route|model)|unexpected endpoint|not a valid model|^invalid model|^unknown model|^model not (?:found|exist)/i,
};
/** Of those, the errors that are about the model whatever the API. Anthropic's says only `model: ID`. */
const NO_SUCH_MODEL: Sign = {
  codes: /model_not_found|model_decommissioned|invalid_model|deploymentnotfound/,
  words:
    /no such model|not a valid model|^(?:invalid|unknown) model|^model: |\bmodel\b.{0,200} (?:not found|does not exist)/i,
};
const OVER_RATE_CAP = /^request too large/i;
/** An error about a field quotes what the client wrote, so its other words must not be taken for the endpoint's state. */
const ABOUT_A_FIELD =
  /(?:unknown|unrecogni[sz]ed|unsupported|unexpected|extra|invalid) (?:request )?(?:argument|parameter|field|name|key|input|value|schema)|no endpoints found that/i;
const QUOTED = /(?<!\w)'[^']*'|`[^`]*`|"[^"]*"(?![:,}])/g;
/** Names that are also plain words count only in quotes. */
const PARAM =
  /\b(temperature|top_[pk]|max_(?:completion_)?tokens|response_format|stream_options|reasoning_effort|max_output_tokens|output_config|stop_sequences|tool_choice|parallel_tool_calls|(?:top_)?logprobs|logit_bias|(?:presence|frequency)_penalty)\b|['"`](stop|seed|n|tools|stream|user|store)['"`]/i;

const TIMEOUT_STATUSES = new Set([408, 504, 522, 524]);
const LASTING_STATUSES = new Set([403, 501, 505]);

const SUMMARIES = {
  network: 'the proxy refused the call',
  timeout: 'the provider timed out',
  rate_limited: 'the provider is limiting the rate of calls',
  server_error: 'the provider failed',
  bad_key: 'the provider refused the API key',
  no_credit: 'the account is out of credit',
  bad_endpoint: 'the provider knows no such base URL or model id',
  too_long: 'the prompt is too long for this model or its rate cap',
  rejected: 'the provider rejected the request',
} satisfies Partial<Record<FaultCode, string>>;

type FaultCause = keyof typeof SUMMARIES;

function causeByStatus({ status, structured }: ProviderError): FaultCause {
  if (status === 401) return 'bad_key';
  // A 403 that is no API error is a CDN's challenge page.
  if (status === 403) return structured ? 'bad_key' : 'server_error';
  if (status === 407) return 'network';
  if (status === 413) return 'too_long';
  if (TIMEOUT_STATUSES.has(status)) return 'timeout';
  if (status < 400 || status === 404 || status === 405 || status === 410) return 'bad_endpoint';
  // 409 is a busy server, 424 a failed backend and 498 Groq's lack of capacity.
  return status >= 498 || status === 409 || status === 424 ? 'server_error' : 'rejected';
}

/** The order matters: an empty balance comes as a 429, and a rate limit speaks of too many tokens. */
function causeOf(providerError: ProviderError): FaultCause | 'filtered' | 'bad_output' | 'output_cut' {
  const { status, codes, message } = providerError;
  const aboutAField = [400, 404, 422].includes(status) && ABOUT_A_FIELD.test(message);
  const words = aboutAField ? '' : message.replace(QUOTED, '');
  const shows = (sign: Sign): boolean => sign.codes.test(codes) || sign.words.test(words);

  if (shows(BAD_OUTPUT)) return 'bad_output';
  if (shows(OUTPUT_CUT)) return 'output_cut';
  if (status !== 429 && shows(FILTERED)) return 'filtered';
  if (status === 402 || shows(NO_CREDIT)) return 'no_credit';
  if (status === 413 || OVER_RATE_CAP.test(message)) return 'too_long';
  if (status === 429 || shows(RATE_LIMITED)) return 'rate_limited';
  if (shows(BAD_KEY)) return 'bad_key';
  if (shows(TOO_LONG)) return 'too_long';
  if (shows(BAD_ENDPOINT)) return 'bad_endpoint';
  return aboutAField ? 'rejected' : causeByStatus(providerError);
}

function blamedParam({ param, message }: ProviderError): string | undefined {
  const named = PARAM.exec(message);
  return param ?? (named?.[1] ?? named?.[2])?.toLowerCase();
}

/** The fault for a provider that has nothing at a call's path. It may lack that API alone, or only a side endpoint. */
export function missingPath(providerError: ProviderError, { model, request, side }: Call): UntimedOutcome | undefined {
  const { status, codes, message, errorFields } = providerError;
  if (status !== 501 && causeOf(providerError) !== 'bad_endpoint') return undefined;
  if (NO_SUCH_MODEL.codes.test(codes) || NO_SUCH_MODEL.words.test(message)) return undefined;
  const more = { detail: message || undefined, status, errorFields, pathOnly: true };
  if (side) return fault('rejected', `the provider has no ${side.path} (status ${status})`, more);
  const { name, apis } = model.provider;
  // A provider with one API has no other to protect.
  if (apis?.length === 1) return undefined;
  const advice = `If it lacks the ${request.protocol.name} API, list those that it has in providers.${name}.apis`;
  return fault('bad_endpoint', `${SUMMARIES.bad_endpoint} (status ${status}). ${advice}`, more);
}

/** What a provider's error means for the request and for the endpoint. */
export function classify(providerError: ProviderError, retryAfterMs: number | undefined): UntimedOutcome {
  const { status, message, output, errorFields } = providerError;
  const cause = causeOf(providerError);
  if (cause === 'bad_output') return { kind: 'bad_output', detail: message, output, errorFields };
  if (cause === 'output_cut') {
    const detail = `The reply was cut off at the token limit: ${message}`;
    return { kind: 'bad_output', code: 'truncated', detail, output, errorFields };
  }
  if (cause === 'filtered') return { kind: 'filtered', detail: message, errorFields };
  return fault(cause, `${SUMMARIES[cause]} (status ${status})`, {
    detail: message || undefined,
    status,
    retryAfterMs: retryAfterMs ?? (cause === 'rate_limited' ? providerError.retryAfterMs : undefined),
    errorFields,
    param: cause === 'rejected' ? blamedParam(providerError) : undefined,
    retryable: cause === 'rate_limited' || (cause === 'server_error' && !LASTING_STATUSES.has(status)),
  });
}
