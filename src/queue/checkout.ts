/** Sent by `canarygate guard`, in the form of a query string. */
export const CHECKOUT_HEADER = 'x-canarygate-checkout';

/** The working copy that a bot runs in. */
export interface Checkout {
  /** A digest of its commit, and of all that is staged, changed or untracked. */
  tree: string;
  folder: string;
}

export function formatCheckout(checkout: Checkout): string {
  return new URLSearchParams({ ...checkout }).toString();
}

export function parseCheckout(header: unknown): Checkout | undefined {
  if (typeof header !== 'string') return undefined;
  const { tree, folder } = Object.fromEntries(new URLSearchParams(header));
  return tree && folder ? { tree, folder } : undefined;
}
