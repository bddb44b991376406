/** A named server-sent event. `json` must be on one line. */
export const sseEvent = (type: string, json: string): string => `event: ${type}\ndata: ${json}\n\n`;

/** Keeps a connection open, and no client reads it. */
export const SSE_COMMENT = ': waiting\n\n';
