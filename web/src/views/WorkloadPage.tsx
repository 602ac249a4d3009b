import { useCluster, useFetch, useSource, useTable } from "../data/cluster";
import { idOf, titleOf, wasteStates, type Devices, type Named, type Workload } from "../data/rows";
import { link } from "../shell/route";
import { Chart, spans, type Courses, type Line } from "../ui/Chart";
import { describe, plural } from "../ui/format";
import { Badge, Card, Load, Stat, StateBadge, Tabs, useChoice } from "../ui/parts";
import { Awaited, Empty, Unreadable } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { TimeInState } from "./columns";
import { Explanation } from "./Explanation";
import { Timeline } from "./Timeline";

export function WorkloadPage(named: Named) {
  const { session, scope } = useCluster();
  const workload = useTable("workloads").get(idOf(named));
  if (!workload) {
    return (
      <Empty title="There is no such Workload">
        {scope && scope !== named.namespace
          ? `This page shows only the namespace ${scope}.`
          : "It may have been deleted with its job."}
      </Empty>
    );
  }
  const { namespace, name, queue, clusterQueue, held } = workload;
  return (
    <>
      <div className="heading">
        <h1>{titleOf(workload)}</h1>
        <StateBadge state={workload.state} />
        <span className="muted">
          {workload.owner.split("/")[0] || "Workload"} in {namespace}
        </span>
        {wasteStates.includes(workload.state) && (
          <a className="button" href={link(["audit"], { reclaim: idOf(workload) })}>
            Reclaim…
          </a>
        )}
      </div>
      <dl className="card stats modest">
        <Stat label="Asks for" value={describe(workload.requested)} />
        <Stat label="Holds" value={describe(held)} />
        <Stat
          label="Queue"
          value={queue ? <a href={link(["queues", namespace, queue])}>{queue}</a> : "None"}
        />
        <Stat
          label="ClusterQueue"
          value={clusterQueue ? <a href={link(["queues", clusterQueue])}>{clusterQueue}</a> : "–"}
        />
        <Stat label="Priority" value={workload.priority} />
        <Stat label="In this state" value={<TimeInState workload={workload} />} />
      </dl>
      <div className="aside">
        <div className="stack">
          <Explanation workload={workload} />
          {session.prometheus && held && workload.state !== "Provisioning" && (
            <LoadHistory namespace={namespace} name={name} />
          )}
          <Pods workload={workload} />
        </div>
        <Timeline workload={workload} />
      </div>
    </>
  );
}

const loadLines: Line[] = [{ name: "load", label: "Mean of its GPUs", color: "busy" }];

function LoadHistory(named: Named) {
  const span = useChoice("span", spans);
  const history = useFetch<Courses>("load", { ...named, span }, 10);
  return (
    <Card title="GPU load" tools={<Tabs label="Time span" param="span" options={spans} />}>
      <Awaited fetched={history} what="the load">
        {(courses) =>
          courses.load?.length ? (
            <Chart label="GPU load over time" lines={loadLines} courses={courses} percent />
          ) : (
            <Empty title="No GPU has reported for its pods" />
          )
        }
      </Awaited>
    </Card>
  );
}

interface Pod {
  name: string;
  status: string;
  node: string;
  since: number;
  stuck: boolean;
  devices: Devices;
  load: number | null;
}

const podColumns: Column<Pod>[] = [
  { title: "Name", cell: (pod) => <span title={pod.name}>{pod.name}</span> },
  {
    title: "Status",
    width: 150,
    cell: ({ status, stuck }) => (
      <Badge tone={stuck ? "bad" : status === "Running" ? "good" : "plain"}>
        {stuck ? "Stuck" : status}
      </Badge>
    ),
  },
  {
    title: "Node",
    width: "20%",
    cell: ({ node }) =>
      node ? (
        <a data-stop href={link(["nodes"], { node })}>
          {node}
        </a>
      ) : (
        "–"
      ),
  },
  { title: "Takes", width: 88, numeric: true, cell: (pod) => describe(pod.devices) },
  { title: "GPU load", width: 116, numeric: true, cell: (pod) => <Load percent={pod.load} /> },
];

function Pods({ workload: { namespace, name, state } }: { workload: Workload }) {
  const source = useSource("pods");
  const pods = useFetch<Pod[]>("pods", { namespace, name }, 2);
  // Only gated pods exist before their admission.
  if ((state === "Waiting" || state === "Provisioning") && !pods.data?.length) return null;
  return (
    <Card title="Pods" hint={!!pods.data?.length && plural(pods.data.length, "pod")}>
      {source.standing === "forbidden" || source.standing === "loading" ? (
        <Unreadable source={source} what="pods" />
      ) : (
        <Awaited fetched={pods} what="pods">
          {(rows) => (
            <Table
              label="Pods"
              columns={podColumns}
              rows={rows}
              keyOf={(pod) => pod.name}
              empty={<Empty title="No pods" />}
            />
          )}
        </Awaited>
      )}
    </Card>
  );
}
