import type { ComponentChildren } from "preact";
import { hrefWith, useParams } from "../lib/route";

type Cell<Row> = (row: Row) => ComponentChildren;

interface Column<Row> {
  cell: Cell<Row>;
  class?: string;
  hint?: (row: Row) => string;
  busy?: boolean;
}

/** Each heading, with what is under it. */
export type Columns<Row> = Record<string, Cell<Row> | Column<Row>>;

export const numeric = <Row,>(cell: Cell<Row>): Column<Row> => ({ cell, class: "number" });
export const muted = <Row,>(cell: Cell<Row>): Column<Row> => ({ cell, class: "muted" });
export const actions = <Row,>(cell: Cell<Row>): Columns<Row> => ({ "": { cell, class: "actions" } });

interface TableProps<Row> {
  rows: Row[];
  rowKey: (row: Row) => string;
  columns: Columns<Row>;
  /** Set where a heading sorts the rows. The address then has its text in `sort`, after a minus for the other way round. */
  sorts?: boolean;
}

/** On a narrow screen each row is a block, whose cells are labelled by their data-heading. */
export function Table<Row>({ rows, rowKey, columns, sorts }: TableProps<Row>) {
  const { sort } = useParams();
  const listed = Object.entries(columns).map(([heading, column]) => ({ heading, ...("cell" in column ? column : { cell: column }) }));
  const orderOf = (heading: string) => (sort === heading ? "ascending" : sort === `-${heading}` ? "descending" : undefined);
  return (
    <div class="scroll">
      <table class={sorts ? "sorts" : undefined}>
        <thead>
          <tr>
            {listed.map(({ heading, class: look }) => (
              <th key={heading} scope="col" class={look === "number" ? look : undefined} aria-sort={sorts ? orderOf(heading) : undefined}>
                {sorts ? <a href={hrefWith({ sort: sort === heading ? `-${heading}` : heading })}>{heading}</a> : heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {listed.map(({ heading, cell, class: look, hint, busy }) => (
                <td key={heading} data-heading={heading} class={look} title={hint?.(row)} aria-busy={busy}>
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
