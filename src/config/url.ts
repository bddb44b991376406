import type { ConfigPath } from './config-path.ts';

/** The URL is never printed: its path or query may be a credential. */
export function httpUrl(text: string, place: ConfigPath): URL | undefined {
  const url = /^https?:\/\/\S+$/i.test(text.trim()) ? URL.parse(text) : null;
  if (!url) return place.addIssue('expected a URL that starts with http:// or https://, with no spaces');
  if (url.username || url.password) {
    return place.addIssue("expected a URL with no user or password in it; a provider's go in apiKey or headers");
  }
  return url;
}

export function withoutTrailingSlash(url: URL): string {
  return url.origin + url.pathname.replace(/(?<!\/)\/+$/, '');
}
