import { type ComponentChildren, Fragment } from "preact";
import { changed, go } from "./address";
import { NONE } from "./format";
import { Empty } from "./panel";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  // "number" is aligned right, "fill" is cut short to the room left, and "prose" wraps in it.
  kind?: "number" | "fill" | "prose" | "meter";
  // The `sort` parameter that a first click sets.
  sort?: string;
  hint?: string;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row, index: number) => string | number;
  empty: ComponentChildren;
  sort?: string;
  // Shown across the table, under its row.
  detail?: (row: Row) => ComponentChildren;
}

function Title<Row>({ column, sort }: { column: Column<Row>; sort: string }) {
  const key = column.sort?.replace("-", "");
  const next = sort === key ? `-${key}` : sort === `-${key ?? ""}` ? key : column.sort;
  const order = sort === key ? "ascending" : sort === `-${key ?? ""}` ? "descending" : undefined;
  return (
    <th scope="col" class={column.kind} title={column.hint} aria-sort={order}>
      {next === undefined ? (
        column.title
      ) : (
        <button onClick={() => go(changed({ sort: next, offset: "" }))}>{column.title}</button>
      )}
    </th>
  );
}

function Cell<Row>({ column, row }: { column: Column<Row>; row: Row }) {
  const content = column.cell(row);
  const faint = content === NONE || content === "0" ? "faint" : "";
  return <td class={`${column.kind ?? ""} ${faint}`}>{content}</td>;
}

export function Table<Row>({ columns, rows, ...props }: TableProps<Row>) {
  if (rows.length === 0) return <Empty>{props.empty}</Empty>;
  return (
    <div class="scroller">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Title key={column.title} column={column} sort={props.sort ?? ""} />
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => {
            const detail = props.detail?.(row);
            return (
              <Fragment key={props.keyOf(row, index)}>
                <tr class={detail ? "open" : undefined}>
                  {columns.map((column) => (
                    <Cell key={column.title} column={column} row={row} />
                  ))}
                </tr>
                {detail && (
                  <tr class="detail">
                    <td colSpan={columns.length}>{detail}</td>
                  </tr>
                )}
              </Fragment>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
