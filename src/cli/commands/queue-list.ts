import type { ItemList } from '../../admin/item-view.ts';
import { BAD_VERDICT, CannotRun, type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { ago, count } from '../output/format.ts';
import { out, present } from '../output/terminal.ts';
import { connect, type Remote } from '../remote.ts';

export interface Filter {
  status?: string;
  route?: string;
  reason?: string;
  ref?: string;
}

type Listing = RemoteOptions & Filter & { limit?: string; cursor?: string; all?: boolean; failIfOpen?: boolean };

const LARGEST_PAGE = 500;

export async function everyItem(remote: Remote, { status, route, reason, ref }: Filter): Promise<ItemList> {
  const items: ItemList['items'] = [];
  let cursor: string | undefined;
  do {
    const page = await remote.admin<ItemList>('/queue', {
      query: { status, route, reason, ref, cursor, limit: LARGEST_PAGE },
    });
    items.push(...page.items);
    cursor = page.next ?? undefined;
  } while (cursor);
  return { items, next: null, total: items.length };
}

function showPage(options: Listing, { items, next, total }: ItemList): void {
  const { status = 'open' } = options;
  const [first] = items;
  if (!first) {
    out.say(`No ${status} items${options.route || options.reason || options.ref || options.cursor ? ' match' : ''}.`);
    return;
  }
  const hasRefs = items.some(({ ref }) => ref);
  const rows = items.map((item) => [
    item.id,
    ago(item.createdAt),
    item.route,
    item.count > 1 ? `${item.reason} ×${item.count}` : item.reason,
    ...(hasRefs ? [item.ref ?? '-'] : []),
    item.withdrawn ? `(answer withdrawn) ${item.subject}` : item.subject,
  ]);
  out.table(['ID', 'HELD', 'ROUTE', 'REASON', ...(hasRefs ? ['REF'] : []), 'SUBJECT'], rows);
  out.line();
  const part = items.length < total ? `${items.length} of ` : '';
  const more = next ? ` Add --all for every one, or --cursor ${next} for the next page.` : '';
  out.say(`${part}${count(total, `${status} item`)}.${more} To read one:`);
  out.command(commandLine(options, 'queue', 'show', first.id));
}

export async function list(options: Listing): Promise<Exit> {
  const { status, route, reason, ref, limit, cursor, failIfOpen } = options;
  if (failIfOpen && (status ?? 'open') !== 'open')
    throw new CannotRun(`--fail-if-open counts open items, so it cannot go with --status ${status}.`);
  const remote = await connect(options);
  const page = options.all
    ? await everyItem(remote, options)
    : await remote.admin<ItemList>('/queue', { query: { status, route, reason, ref, limit, cursor } });
  // A misspelt route has no items either, and must not pass a CI job.
  if (route !== undefined && page.total === 0 && !Object.hasOwn(remote.state.routes, route))
    throw new CannotRun(`There is no route ${route}. The routes are: ${Object.keys(remote.state.routes).join(', ')}.`);
  present(options, page, (data) => showPage(options, data));
  return failIfOpen && page.total > 0 ? BAD_VERDICT : GOOD;
}
