import { digest } from '../../json/digest.ts';

/** Where things are in Redis: a string for each row, and a sorted set of ids for each table. */
export class Keys {
  /** The hash tag comes before any table or id, so every key is in one Cluster slot and a commit can span them. */
  readonly root: string;

  constructor(prefix: string) {
    this.root = `${prefix}{${digest(prefix).slice(0, 8)}}`;
  }

  /** The length marks where the table's name ends, whatever characters it and the id hold. */
  row(table: string, id: string): string {
    return `${this.root}:${table.length}:${table}:${id}`;
  }

  ids(table: string): string {
    return `${this.root}:ids:${table}`;
  }
}
