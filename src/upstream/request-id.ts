import { type Headers, header } from './retry-after.ts';

/** Those of OpenAI and most others, Anthropic, Bedrock, Azure, OpenRouter, Mistral and LiteLLM. */
const ID_HEADERS = [
  'x-request-id',
  'request-id',
  'x-amzn-requestid',
  'apim-request-id',
  'x-generation-id',
  'mistral-correlation-id',
  'x-litellm-call-id',
];
/** It goes into headers and logs, so anything else is dropped. */
const ID = /^[\w.:=+/-]{1,128}$/;

/** The id that a provider's support asks for. */
export function providerRequestId(headers: Headers): string | undefined {
  const name = ID_HEADERS.find((each) => each in headers && ID.test(header(headers, each)));
  return name && header(headers, name);
}
