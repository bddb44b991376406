/** The call's side of a live stream. */
interface FrameSource {
  /** The frames that are due, or an empty string. */
  take(): string;
  pause(): void;
  resume(): void;
  /** The client takes no more. */
  cancel(): void;
}

/** Passes a live stream's frames to the client, one write at a time, and holds the provider back during each. */
export class Relay {
  private running: Promise<void> | undefined = undefined;

  constructor(
    private readonly write: (frames: string) => Promise<void>,
    private readonly source: FrameSource,
  ) {}

  /** Resolves once nothing is due. It starts on a later tick, so that all the frames of one read share a write. */
  flush(): Promise<void> {
    this.running ??= Promise.resolve()
      .then(() => this.run())
      .catch(this.source.cancel);
    return this.running;
  }

  private async run(): Promise<void> {
    for (let frames = this.source.take(); frames; frames = this.source.take()) {
      this.source.pause();
      await this.write(frames);
    }
    // Resuming may bring more frames at once, and they need a run of their own.
    this.running = undefined;
    this.source.resume();
  }
}
