import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Pair } from '../../../monitor/pairs.ts';
import { dayAndClock, visible } from '../format.ts';
import { useLoad } from '../load.ts';
import { Code } from '../parts/code.tsx';
import { Button, Select } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { Badge } from '../parts/marks.tsx';
import { Pager, usePages } from '../parts/pager.tsx';
import { Empty, Loaded } from '../parts/states.tsx';

function Reply({ side: { model, valid, severity, reply }, role }: { side: Pair['own']; role: string }): JSX.Element {
  return (
    <div class="stack tight">
      <h3 class="row">
        {model} <span class="muted small">{role}</span>
        {!valid && <Badge label={['Broke the contract', 'bad']} />}
        {severity !== undefined && <Badge label={[severity, 'plain']} />}
      </h3>
      <Code text={reply} />
    </div>
  );
}

function Pairs({ pairs }: { pairs: Pair[] }): JSX.Element {
  const { page, back, forward } = usePages(pairs.length);
  const pair = pairs[page];
  if (!pair) return <Empty title="None in the last 14 days" />;
  const { at, kind, route, requestId, ref, own, other } = pair;
  return (
    <>
      <p class="small muted">
        {dayAndClock(at)}, on {route}, request <code>{requestId}</code> {ref && visible(ref)}
      </p>
      <div class="beside">
        <Reply side={own} role={kind === 'unheard' ? 'unheard' : 'asked first'} />
        <Reply side={other} role={kind === 'unheard' ? 'delivered' : 'asked second'} />
      </div>
      <Pager back={back} forward={forward}>
        Pair {page + 1} of {pairs.length}
      </Pager>
    </>
  );
}

const differs = ({ own, other }: Pair): number => Number(own.valid !== other.valid || own.severity !== other.severity);

/** It is not polled, so a pair stays put while a person reads it. */
export function PairsCard({ path, version }: { path: string; version: string }): JSX.Element {
  const [kind, setKind] = useState<Pair['kind']>('cross_check');
  const [asked, setAsked] = useState(0);
  const load = useLoad<{ pairs: Pair[] }>(path, { version: `${version} ${asked} ${kind}` });
  return (
    <Card
      title="Side by side"
      about="Its latest replies beside another model's to the same request, those that differ first."
      tools={
        <>
          <Select
            label="Which pairs"
            value={kind}
            options={[
              ['cross_check', 'Cross-checked'],
              ['unheard', 'Unheard sample'],
            ]}
            onPick={(picked) => setKind(picked as typeof kind)}
          />
          <Button onClick={() => setAsked(asked + 1)}>Load the latest</Button>
        </>
      }
    >
      <Loaded load={load}>
        {({ pairs }) => (
          <Pairs
            key={kind}
            pairs={pairs.filter((pair) => pair.kind === kind).sort((a, b) => differs(b) - differs(a))}
          />
        )}
      </Loaded>
    </Card>
  );
}
