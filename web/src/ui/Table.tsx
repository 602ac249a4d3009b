import { useMemo, type ReactNode } from "react";
import { choose, useRoute } from "../shell/route";
import { useWindowed } from "./window";

export interface Column<Row> {
  title: string;
  cell: (row: Row, index: number) => ReactNode;
  /** In pixels or as a share. Columns without one divide the rest. */
  width?: number | string;
  numeric?: boolean;
  hint?: string;
  /** Makes the column sortable. */
  order?: (row: Row) => string | number;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
  /** Shown instead of no rows. */
  empty?: ReactNode;
}

const rowHeight = 40;
const mostUnwindowed = 100;

/** Sorts by the column that the address names, as in sort=Priority or sort=-Priority. */
function useSorted<Row>(rows: Row[], columns: Column<Row>[]) {
  const sort = useRoute().params.sort ?? "";
  const sign = sort.startsWith("-") ? -1 : 1;
  const by = columns.find((column) => column.order && column.title === sort.replace(/^-/, ""));
  const order = by?.order;
  const sorted = useMemo(() => {
    if (!order) return rows;
    return rows
      .map((row) => ({ row, key: order(row) }))
      .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
      .map(({ row }) => row);
  }, [rows, order, sign]);
  return { sorted, by, sign };
}

export function Table<Row>({ label, columns, rows, keyOf, empty }: Props<Row>) {
  const { sorted, by, sign } = useSorted(rows, columns);
  if (rows.length === 0) return empty;
  const render = (index: number) => {
    const row = sorted[index] as Row;
    return (
      <tr key={keyOf(row)} aria-rowindex={index + 2}>
        {columns.map((column) => (
          <td key={column.title} className={column.numeric ? "numeric" : undefined}>
            {column.cell(row, index)}
          </td>
        ))}
      </tr>
    );
  };
  const sortBy = (column: Column<Row>) => {
    const falling = column === by ? sign > 0 : column.numeric;
    choose({ sort: (falling ? "-" : "") + column.title });
  };
  return (
    <table aria-label={label} aria-rowcount={rows.length + 1}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th
              key={column.title}
              scope="col"
              title={column.hint}
              style={{ width: column.width }}
              className={column.numeric ? "numeric" : undefined}
              aria-sort={column !== by ? undefined : sign > 0 ? "ascending" : "descending"}
            >
              {column.order ? (
                <button onClick={() => sortBy(column)}>{column.title}</button>
              ) : (
                column.title
              )}
            </th>
          ))}
        </tr>
      </thead>
      {rows.length > mostUnwindowed ? (
        <WindowedBody count={rows.length} render={render} />
      ) : (
        <tbody>{sorted.map((_, index) => render(index))}</tbody>
      )}
    </table>
  );
}

function WindowedBody({ count, render }: { count: number; render: (index: number) => ReactNode }) {
  const { box, indexes, before, after } = useWindowed<HTMLTableSectionElement>(
    count,
    () => rowHeight,
    10,
  );
  return (
    <tbody ref={box}>
      <tr aria-hidden style={{ height: before }} />
      {indexes.map(render)}
      <tr aria-hidden style={{ height: after }} />
    </tbody>
  );
}
