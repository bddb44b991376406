// Prints the tables of docs/drift.md.
import { FAILURES, HEALTHY_TRAFFIC } from './scenarios.ts';
import { detect, endure } from './simulation.ts';

const HEALTHY_TRIALS = 100;
const row = (...cells: (string | number)[]) =>
  console.log(`| ${cells.map((cell) => cell.toLocaleString('en-US')).join(' | ')} |`);

row('One model', 'Out after its replies', 'Findings lost', 'Wrong or held');
console.log('|---|--:|--:|--:|');
for (const [name, failure] of Object.entries(FAILURES)) {
  const figures = detect(failure);
  const cell = (figure: 'replies' | 'lost' | 'wrong') => `${figures(figure)} / ${figures(figure, 0.9)}`;
  row(name, cell('replies'), 'labels' in failure ? '' : cell('lost'), cell('wrong'));
}

console.log();
row('Healthy models', 'More calls', 'Needless runs', 'False suspensions');
console.log('|---|--:|--:|--:|');
for (const [name, { spells, ...shape }] of Object.entries(HEALTHY_TRAFFIC)) {
  const { extraCalls, runs, suspensions } = endure(spells, HEALTHY_TRIALS, shape);
  row(name, `${(extraCalls * 100).toFixed(1)}%`, runs, suspensions);
}
