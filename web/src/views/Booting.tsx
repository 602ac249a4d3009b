// The gangs that wait for nodes, and the machines that are on their way.
import { useRows, useTable } from "../data/cluster";
import { idOf, type Gang, type Machine } from "../data/rows";
import { count, plural } from "../ui/format";
import { Age, Badge, Card, Clipped, Reason, WorkloadLink } from "../ui/parts";
import { Table, type Column } from "../ui/Table";

const mostListed = 8;
const mostDrawn = 24;

function Places({ gang }: { gang: Gang }) {
  const nodes = useTable("nodes");
  const groups = [...new Set(gang.places.map((place) => place.group).filter(Boolean))];
  // A node registers before its GPUs do. One that the viewer cannot see is taken at its name.
  const up = gang.places.filter(({ node }) => {
    const seen = nodes.get(node);
    return node && (!seen || (seen.ready && seen.gpus.length > 0));
  }).length;
  const all = gang.places.length;
  if (all === 0) return <span className="faint">None booked</span>;
  return (
    <span className="branch" title={groups.join(", ")}>
      {all <= mostDrawn && (
        <span className="places">
          {gang.places.map((_, index) => (
            <i key={index} className={index < up ? "up" : "booting"} />
          ))}
        </span>
      )}
      {count(up)} up, {count(all - up)} booting
    </span>
  );
}

export function Booting() {
  const workloads = useTable("workloads");
  const requests = useRows("gangs");
  const machines = useRows("machines").toSorted((a, b) => a.created - b.created);
  // A Workload can have two requests, of which only one books places.
  const gangs = [
    ...Map.groupBy(requests, (gang) => `${gang.namespace}/${gang.workload || gang.name}`),
  ]
    .map(([, own]) => own.reduce((a, b) => (b.places.length > a.places.length ? b : a)))
    .sort((a, b) => a.created - b.created);
  if (gangs.length + machines.length === 0) return null;

  const shown: Column<Gang>[] = [
    {
      title: "Gang",
      width: "20%",
      cell: (gang) => {
        const workload = workloads.get(idOf({ ...gang, name: gang.workload }));
        return workload ? <WorkloadLink workload={workload} /> : gang.name;
      },
    },
    { title: "Namespace", width: 120, cell: (gang) => <Clipped text={gang.namespace} /> },
    { title: "Its machines", cell: (gang) => <Places gang={gang} /> },
    { title: "Status", cell: (gang) => <Reason text={gang.message} /> },
    { title: "For", width: 76, numeric: true, cell: (gang) => <Age time={gang.created} /> },
  ];
  return (
    <Card
      title="Booting"
      hint={[
        gangs.length && `${plural(gangs.length, "gang")} waiting for nodes`,
        machines.length && `${plural(machines.length, "machine")} without a node`,
      ]
        .filter(Boolean)
        .join(" · ")}
    >
      <Table label="Gangs" columns={shown} rows={gangs} keyOf={idOf} />
      {machines.length > 0 && (
        <p className="foot legend">
          {machines.slice(0, mostListed).map((machine) => (
            <MachineChip key={`${machine.group} ${machine.name}`} machine={machine} />
          ))}
          {machines.length > mostListed && `and ${count(machines.length - mostListed)} more`}
        </p>
      )}
    </Card>
  );
}

function MachineChip({ machine }: { machine: Machine }) {
  return (
    <span title={machine.failure || `Of the group ${machine.group}`}>
      <Badge tone={machine.failure ? "bad" : "info"}>{machine.name}</Badge>
      {machine.failure ? (
        "failed"
      ) : (
        <span>
          booting for <Age time={machine.created} />
        </span>
      )}
    </span>
  );
}
