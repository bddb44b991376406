import { shared } from './shared.ts';

/** `#/models/vendor/a` is the page `models` with the subject `vendor/a`. */
interface Place {
  page: string;
  subject: string;
}

function read(): Place {
  const [page = '', ...rest] = location.hash.replace(/^#\/?/, '').split('/');
  const subject = rest.join('/');
  try {
    return { page, subject: decodeURIComponent(subject) };
  } catch {
    return { page, subject };
  }
}

export const place = shared(read());
addEventListener('hashchange', () => place.set(read()));

export const linkTo = (page: string, subject = ''): string =>
  subject ? `#/${page}/${encodeURIComponent(subject)}` : `#/${page}`;

/** Moves without adding to the history, so that Back does not step through a morning's queue. */
export function moveTo(link: string): void {
  history.replaceState(null, '', link);
  place.set(read());
}
