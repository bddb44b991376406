import type { ComponentChildren, JSX } from 'preact';

interface HeadProps {
  title: ComponentChildren;
  about?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHead({ title, about, children }: HeadProps): JSX.Element {
  return (
    <header class="row spread">
      <div>
        <h1>{title}</h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  );
}

export function Card(props: HeadProps & { title: string; tools?: ComponentChildren }): JSX.Element {
  const { title, about, tools, children } = props;
  return (
    <section class="card" aria-label={title}>
      <header class="row spread">
        <div>
          <h2>{title}</h2>
          {about && <p class="muted small">{about}</p>}
        </div>
        {tools && <div class="row">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

export function Figures({ figures }: { figures: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, figure]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

interface TableProps<Row> {
  rows: readonly Row[];
  /** By heading. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  /** Keeps the focus on its row when a refresh moves it. */
  keyOf?(row: Row): string;
}

/** On a narrow screen each row becomes a block, and each cell shows its heading. */
export function Table<Row>({ rows, columns, keyOf }: TableProps<Row>): JSX.Element {
  const cells = Object.entries(columns);
  return (
    <div class="scroll">
      <table class="rows">
        <thead>
          <tr>
            {cells.map(([heading]) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf?.(row) ?? index}>
              {cells.map(([heading, cell]) => (
                <td key={heading} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
