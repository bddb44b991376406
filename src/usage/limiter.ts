import pLimit from 'p-limit';
import { raise } from '../alerts/events.ts';
import type { Auth, Budget, Client } from '../config/auth.ts';
import { newId } from '../store/id.ts';
import type { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { type Transaction, transact } from '../store/transaction.ts';
import { type Account, fullAtAfter, MINUTE_MS, spentAfter, takeAlert, UNUSED, type Use, withUses } from './account.ts';
import { periodAt } from './period.ts';
import { claimBatch } from './receipts.ts';

const accounts = new Table<Account>('client-accounts');

/** A replica that has used this share of a limit since its last write does not wait for the timer. */
const WRITE_AT = 0.01;
/** Past this share of a budget, its client's next request waits for that write. */
const WAIT_AT = 0.04;

export interface RateState {
  limit: number;
  remaining: number;
  /** Until all of `limit` is back. */
  resetMs: number;
  /** Until one request is back. */
  waitMs: number;
}

export interface BudgetState extends Budget {
  spent: number;
  resetsAt: number;
}

interface Batch {
  id: string;
  at: number;
  uses: Map<string, Use[]>;
}

/**
 * Each client's `rpm` and `budget`, shared by replicas. A request is checked in memory, against the account as last read
 * and what this replica has counted since. `sync` writes those counts and reads the others' in the background.
 */
export class ClientLimiter {
  private stored = new Map<string, Account>();
  private unwritten = new Map<string, Use[]>();
  /** Sent, and not acknowledged. */
  private pending: Batch | undefined;
  private lastReceipt: string | undefined;
  private nextSync: Promise<void> | undefined;
  private lastSync: Promise<unknown> | undefined;
  private readonly serially = pLimit(1);
  private readonly deps: { store: Store; now(): number; clients(): Auth['clients'] };

  constructor(deps: ClientLimiter['deps']) {
    this.deps = deps;
  }

  rate(name: string, rpm: number): RateState {
    const now = this.deps.now();
    const resetMs = Math.max(fullAtAfter(this.account(name), this.uses(name), rpm, now) - now, 0);
    // Times since 1970 have a few tenths of a microsecond of rounding in them.
    const left = rpm - ((resetMs - 0.01) * rpm) / MINUTE_MS;
    const remaining = Math.min(Math.max(Math.floor(left), 0), rpm);
    return { limit: rpm, remaining, resetMs, waitMs: Math.max(((1 - left) * MINUTE_MS) / rpm, 0) };
  }

  budget(name: string, budget: Budget): BudgetState {
    const now = this.deps.now();
    const spent = spentAfter(this.account(name), this.uses(name), budget.per, now);
    return { ...budget, spent, resetsAt: periodAt(budget.per, now).end };
  }

  /** Counts nothing for a client that lacks the limit in question. */
  count(name: string, { requests = 0, cost = 0 }: Partial<Omit<Use, 'at'>>): void {
    const { rpm, budget } = this.deps.clients()[name] ?? {};
    if (!(rpm && requests > 0) && !(budget && cost > 0)) return;
    const at = this.deps.now();
    const uses = this.unwritten.get(name) ?? [];
    const last = uses.at(-1);
    if (last && Math.floor(last.at / 1000) === Math.floor(at / 1000)) {
      last.requests += requests;
      last.cost += cost;
    } else this.unwritten.set(name, [...uses, { at, requests, cost }]);
    const share = (use: Use): number => (rpm ? use.requests / rpm : 0) + (budget ? use.cost / budget.amount : 0);
    const used = (this.unwritten.get(name) ?? []).reduce((sum, use) => sum + share(use), 0);
    if (used >= WRITE_AT && !this.nextSync) void this.sync();
  }

  /** Keeps a store that is slower than the calls from hiding much of a budget's spend. It never rejects. */
  async catchUp(name: string): Promise<void> {
    const budget = this.deps.clients()[name]?.budget;
    if (!budget) return;
    const unstored = this.uses(name).reduce((sum, { cost }) => sum + cost, 0);
    if (unstored > WAIT_AT * budget.amount) await this.lastSync;
  }

  /** Settles after an exchange with the store that began after this call. With no limits set, there is none. */
  sync(): Promise<void> {
    this.nextSync ??= this.serially(async () => {
      this.nextSync = undefined;
      if (this.pending) await this.exchange(this.pending);
      const at = this.deps.now();
      if (this.unwritten.size > 0) this.pending = { id: newId(at), at, uses: this.unwritten };
      this.unwritten = new Map();
      await this.exchange(this.pending);
    });
    // The timer's next turn tries again, and reports a failure.
    this.lastSync = this.nextSync.catch(() => undefined);
    return this.nextSync;
  }

  private async exchange(batch: Batch | undefined): Promise<void> {
    const { store, clients } = this.deps;
    const limited = Object.entries(clients()).filter(([, { rpm, budget }]) => rpm || budget);
    const idle = limited.map(([name]) => name).filter((name) => !batch?.uses.has(name));
    const active = limited.filter(([name]) => batch?.uses.has(name));
    const [read, written] = await Promise.all([
      idle.length > 0 ? accounts.getMany(store, idle) : [],
      batch ? transact(store, (tx) => this.write(tx, batch, active)) : [],
    ]);
    this.stored = new Map([...idle.map((name, index) => [name, read[index] ?? UNUSED] as const), ...written]);
    this.lastReceipt = batch?.id ?? this.lastReceipt;
    this.pending = undefined;
  }

  private async write(tx: Transaction, batch: Batch, clients: [string, Client][]): Promise<[string, Account][]> {
    const now = this.deps.now();
    const names = clients.map(([name]) => name);
    const [isNew, rows] = await Promise.all([claimBatch(tx, batch, this.lastReceipt), tx.getMany(accounts, names)]);
    // A store that holds have filled must not lift the limits.
    tx.urgent = true;
    return clients.map(([name, client], index) => {
      const before = rows[index] ?? UNUSED;
      if (!isNew) return [name, before];
      const account = withUses(before, batch.uses.get(name) ?? [], client, now);
      const alert = client.budget && takeAlert(account, name, client.budget, now);
      if (alert) raise(tx, alert, now);
      tx.put(accounts, name, account);
      return [name, account];
    });
  }

  private account(name: string): Account {
    return this.stored.get(name) ?? UNUSED;
  }

  private uses(name: string): Use[] {
    return [...(this.pending?.uses.get(name) ?? []), ...(this.unwritten.get(name) ?? [])];
  }
}
