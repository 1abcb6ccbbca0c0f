import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import type { Value } from "./csv";
import { count, type Format, integer, UNKNOWN } from "./format";
import { CsvButton } from "./layout";
import { setQuery, useRoute } from "./route";

export interface Column<Row> {
  /** Names it in the URL and in CSV. Use the API's field, with its unit. */
  key: string;
  /** A column with none is only in CSV. */
  title?: string;
  /** What is sorted and exported. The default is the row's field `key`, which may be a path such as used.seconds. */
  value?: (row: Row) => Value;
  /** Makes it a column of figures: set right, with the largest first. */
  format?: Format;
  /** What is shown, if not the value. */
  cell?: (row: Row) => ComponentChildren;
  /** "code" is monospaced and wraps anywhere, "text" wraps, and "clip" ends in an ellipsis. */
  kind?: "code" | "text" | "clip";
  /** Left out on a narrow screen. */
  optional?: boolean;
}

export interface TableProps<Row> {
  /** Names the table, its CSV file, and its order in the URL (NAME.sort). */
  name: string;
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  /** The order until one is chosen: a key, with "-" before it for descending. The default is that of `rows`. */
  sort?: string;
  /** How many rows show at first. CSV has all. */
  first?: number;
  /** Stands for the table when it has no rows. */
  empty?: ComponentChildren;
  /** Stands below the table, in place of the count of rows. */
  footer?: ComponentChildren;
  /** Keeps focus on its row when rows come and go. */
  rowKey?: (row: Row) => string;
}

const MORE = 200;
const collator = new Intl.Collator("en", { numeric: true });

function valueOf<Row>(column: Column<Row>, row: Row): Value {
  if (column.value) return column.value(row);
  const follow = (held: unknown, name: string) =>
    (held as Record<string, unknown> | null | undefined)?.[name];
  return column.key.split(".").reduce(follow, row) as Value;
}

/** Unknown values come last in either direction. */
function sorted<Row>(rows: readonly Row[], column: Column<Row>, direction: number): Row[] {
  const compare = (a: Value, b: Value) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return direction * (typeof a === "string" ? collator.compare(a, String(b)) : Number(a) - Number(b));
  };
  return rows
    .map((row) => ({ row, value: valueOf(column, row) }))
    .sort((a, b) => compare(a.value, b.value))
    .map(({ row }) => row);
}

function classOf<Row>({ format, kind, optional }: Column<Row>): string {
  return [format && "figure", kind, optional && "optional"].filter(Boolean).join(" ");
}

function Cell<Row>({ column, row }: { column: Column<Row>; row: Row }) {
  const value = valueOf(column, row);
  const content = column.cell?.(row) ?? column.format?.(value as number | null) ?? String(value ?? UNKNOWN);
  return (
    <td class={classOf(column)} title={column.kind === "clip" ? String(value ?? "") : undefined}>
      {content === UNKNOWN ? <span class="faint">{UNKNOWN}</span> : content}
    </td>
  );
}

function Heading<Row>({ name, column, order }: { name: string; column: Column<Row>; order: string }) {
  const [up, down] = [column.key, `-${column.key}`];
  const next = order === up || (order !== down && column.format) ? down : up;
  return (
    <th
      scope="col"
      class={classOf(column)}
      aria-sort={order === up ? "ascending" : order === down ? "descending" : undefined}
    >
      <button onClick={() => setQuery({ [`${name}.sort`]: next }, { replace: true })}>{column.title}</button>
    </th>
  );
}

export function Table<Row>({
  name,
  rows,
  columns,
  sort,
  first = 25,
  empty,
  footer,
  rowKey,
}: TableProps<Row>) {
  const order = useRoute().query[`${name}.sort`] ?? sort ?? "";
  const [more, setMore] = useState(0);
  if (rows.length === 0 && empty) return <>{empty}</>;

  const by = columns.find(({ key }) => key === order.replace(/^-/, ""));
  const all = by ? sorted(rows, by, order.startsWith("-") ? -1 : 1) : rows;
  const shown = all.slice(0, first + more);
  const visible = columns.filter(({ title }) => title !== undefined);
  const exported = () => [
    columns.map(({ key }) => key),
    ...all.map((row) => columns.map((each) => valueOf(each, row))),
  ];
  return (
    <div class="table">
      <div class="scroller">
        <table aria-label={name}>
          <thead>
            <tr>
              {visible.map((column) => (
                <Heading key={column.key} name={name} column={column} order={order} />
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr key={rowKey?.(row) ?? index}>
                {visible.map((column) => (
                  <Cell key={column.key} column={column} row={row} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <footer>
        {footer ?? (
          <span>
            {shown.length < all.length && `${integer(shown.length)} of `}
            {count(all.length, "row")}
          </span>
        )}
        {shown.length < all.length && (
          <button class="quiet" onClick={() => setMore(more + MORE)}>
            {all.length - shown.length > MORE ? "Show more" : "Show all"}
          </button>
        )}
        <CsvButton name={name} rows={exported} />
      </footer>
    </div>
  );
}
