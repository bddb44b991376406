import type { JSX } from 'preact';
import type { RunReport } from '../../../admin/run-report.ts';
import { call, may } from '../api.ts';
import { VERDICTS } from '../labels.ts';
import { useAct } from '../load.ts';
import { Button } from '../parts/form.tsx';
import { Refused } from '../parts/states.tsx';
import { announce } from '../parts/toast.tsx';

/** Runs one model, or every model when none is named. */
export function RunNow({ model, children }: { model?: string; children: string }): JSX.Element | null {
  const { busy, refusal, run } = useAct();
  const start = async (): Promise<void> => {
    const { runs } = await call<{ runs: RunReport[] }>('POST', 'admin/canary', { model });
    const verdicts = runs.map((each) => `${each.model}: ${VERDICTS[each.verdict][0].toLowerCase()}`);
    announce(`The run has ended. ${verdicts.join('; ')}.`);
  };
  if (!may('operator')) return null;
  return (
    <>
      <Button disabled={busy} onClick={() => run(start)}>
        {busy ? 'Running…' : children}
      </Button>
      <Refused refusal={refusal} />
    </>
  );
}
