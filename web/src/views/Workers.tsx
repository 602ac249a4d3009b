import { useRows } from "../data/cluster";
import type { Worker } from "../data/rows";
import { count, describe } from "../ui/format";
import { Badge, Card, Clipped } from "../ui/parts";
import { Table, type Column } from "../ui/Table";

function Connected({ worker }: { worker: Worker }) {
  if (worker.connected === null) return <span className="faint">Unknown</span>;
  return worker.connected ? <Badge tone="good">Connected</Badge> : <Badge tone="bad">Lost</Badge>;
}

const columns: Column<Worker>[] = [
  { title: "Name", width: "24%", cell: (worker) => <Clipped text={worker.name} /> },
  { title: "State", width: 112, cell: (worker) => <Connected worker={worker} /> },
  { title: "Why", cell: (worker) => !worker.connected && <Clipped text={worker.evidence} /> },
  { title: "Held", width: 112, cell: (worker) => describe(worker.held) },
  { title: "Workloads", width: 96, numeric: true, cell: (worker) => count(worker.workloads) },
];

/** Nothing without MultiKueue. */
export function Workers() {
  const rows = useRows("workers").toSorted((a, b) => a.name.localeCompare(b.name));
  if (rows.length === 0) return null;
  return (
    <Card title="Worker clusters">
      <Table
        label="Worker clusters"
        columns={columns}
        rows={rows}
        keyOf={(worker) => worker.name}
        empty={null}
      />
    </Card>
  );
}
