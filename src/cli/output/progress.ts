import type { Progress } from '../../canary/run-context.ts';
import { aside, type Span, styled } from './terminal.ts';

const BAR_WIDTH = 20;

/** Shows a bar for each model, and gives the function that moves them. */
export function progressBars(names: readonly string[]): (progress: Progress) => void {
  const width = Math.max(...names.map(({ length }) => length));
  const bar = ({ model, stage, done, total }: Progress): Span[] => {
    const filled = total > 0 ? Math.round((BAR_WIDTH * done) / total) : BAR_WIDTH;
    return [
      `${model.padEnd(width)}  `,
      styled('cyan', '█'.repeat(filled)),
      styled('dim', '░'.repeat(BAR_WIDTH - filled)),
      `  ${done}/${total} ${stage}`,
    ];
  };
  const lines = new Map<string, Span[]>(
    names.map((name) => [name, [`${name.padEnd(width)}  `, styled('dim', 'waiting for its first answer')]]),
  );
  aside.status([...lines.values()]);
  return (progress) => aside.status([...lines.set(progress.model, bar(progress)).values()]);
}
