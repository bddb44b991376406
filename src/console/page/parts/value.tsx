import type { JSX } from 'preact';
import { isObject } from '../../../json/object.ts';
import { visible } from '../format.ts';

/** An answer, laid out for reading. */
export function Value({ value }: { value: unknown }): JSX.Element {
  if (Array.isArray(value)) {
    if (value.length === 0) return <span class="muted">none</span>;
    return (
      <ol class="value">
        {value.map((each, index) => (
          <li key={index}>
            <Value value={each} />
          </li>
        ))}
      </ol>
    );
  }
  if (!isObject(value)) return <span class="said">{visible(String(value))}</span>;
  return (
    <dl class="value">
      {Object.entries(value).map(([key, each]) => (
        <div key={key}>
          <dt>{visible(key)}</dt>
          <dd>
            <Value value={each} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
