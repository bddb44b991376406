/** A mistake in a contract's spec. `path` leads to it, as keys of the spec. */
export class ContractError extends Error {
  override readonly name = 'ContractError';

  constructor(
    readonly path: string[],
    message: string,
  ) {
    super(message);
  }
}
