/** A configuration that cannot be used. The message has one mistake on each line, and holds no secret. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';
  readonly mistakes: readonly string[];

  constructor(mistakes: string | readonly string[]) {
    const all = [mistakes].flat();
    super(all.join('\n'));
    this.mistakes = all;
  }
}
