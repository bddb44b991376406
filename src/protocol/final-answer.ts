import type { Body, Protocol } from './types.ts';

/** A request that offers tools, changed to ask for the final answer now: the message, or a call of `tool`. */
export function askForAnswer(protocol: Protocol, body: Body, tool: string | undefined): Body {
  const text = tool
    ? `\n\nNo tool but ${tool} can be run now. Call it, with your final answer from what you have been given.`
    : '\n\nNo tool can be run now. Give your final answer from what you have been given.';
  const asking = protocol.append(body, { system: text, user: text });
  // A tool is not forced, since a model that thinks may reject that.
  if (tool) return asking;
  return { ...asking, tool_choice: protocol.name === 'messages' ? { type: 'none' } : 'none' };
}
