import { useMemo } from "react";
import { useCluster, useRows, useSource } from "../data/cluster";
import {
  idOf,
  sumDevices,
  wasteStates,
  worstFirst,
  type Devices,
  type SickNode,
  type State,
  type UnqueuedPod,
  type Workload,
} from "../data/rows";
import { choose, link, useRoute } from "../shell/route";
import { describe, goDuration } from "../ui/format";
import { Age, Card, Clipped, Reason, Stat } from "../ui/parts";
import { Empty, Notice, Unreadable, type Tone } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { columns } from "./columns";
import { everything, Reclaim } from "./Reclaim";

export function NoVerdicts() {
  return (
    <Unreadable source={useSource("pods")} what="pods">
      Without them, nothing can be called waste.
    </Unreadable>
  );
}

const findingColumns: Column<Workload>[] = [
  { ...columns.name, width: "18%" },
  columns.namespace,
  columns.state,
  columns.held,
  columns.since,
  columns.evidence,
  {
    title: "Remedy",
    width: 96,
    numeric: true,
    cell: (row) =>
      wasteStates.includes(row.state) && (
        <button className="link" onClick={() => choose({ reclaim: idOf(row) })}>
          Reclaim…
        </button>
      ),
  },
];

function nodeLink(node: string) {
  return (
    <a data-stop href={link(["nodes"], { node })}>
      {node}
    </a>
  );
}

const unqueuedColumns: Column<UnqueuedPod>[] = [
  { title: "Pod", width: "18%", cell: (pod) => <span title={pod.name}>{pod.name}</span> },
  { title: "Namespace", width: 112, cell: (pod) => <Clipped text={pod.namespace} /> },
  { title: "Node", width: 124, cell: (pod) => (pod.node ? nodeLink(pod.node) : pod.status) },
  { title: "Takes", width: 88, numeric: true, cell: (pod) => describe(pod.requested) },
  { title: "Age", width: 76, numeric: true, cell: (pod) => <Age time={pod.created} /> },
  { title: "Why", cell: (pod) => <Reason text={pod.evidence} /> },
];

const sickColumns: Column<SickNode>[] = [
  { title: "Node", width: "18%", cell: (node) => nodeLink(node.name) },
  { title: "Lost", width: 112, cell: (node) => describe(node.lost) },
  { title: "Why", cell: (node) => <Reason text={node.evidence} /> },
];

export function Audit() {
  const { session } = useCluster();
  const { reclaim } = useRoute().params;
  const workloads = useRows("workloads");
  const unqueued = useRows("unqueuedPods").toSorted((a, b) => a.created - b.created);
  const sick = useRows("sickNodes").toSorted((a, b) => a.name.localeCompare(b.name));
  const judged = useSource("pods").standing === "live";
  const nodes = useSource("nodes");
  const [findings, unjudged] = useMemo(
    () => [
      workloads
        .filter((each) => wasteStates.includes(each.state) || each.state === "Partial")
        .sort(worstFirst),
      workloads.filter((each) => each.unjudged).length,
    ],
    [workloads],
  );
  const sum = (tone: Tone, known: boolean, all: (Devices | undefined)[]) => {
    if (!known) return "–";
    if (all.length === 0) return <span className="faint">None</span>;
    return <span className={tone}>{describe(sumDevices(all))}</span>;
  };
  const heldAs = (state: State) => findings.filter((w) => w.state === state).map((w) => w.held);

  return (
    <>
      <dl className="card stats">
        <Stat
          label="Stray"
          value={sum("bad", judged, heldAs("Stray"))}
          note={`no running pod for ${goDuration(session.grace)}`}
        />
        <Stat
          label="Evicted"
          value={sum("bad", judged, heldAs("EvictedHolding"))}
          note="and still held"
        />
        <Stat
          label="Idle"
          value={sum("warn", judged && session.prometheus, heldAs("Idle"))}
          note={
            session.prometheus ? `unused for ${goDuration(session.idleWindow)}` : "needs Prometheus"
          }
        />
        <Stat
          label="Unqueued"
          value={sum(
            "warn",
            judged,
            unqueued.map((pod) => pod.requested),
          )}
          note="taken without quota"
        />
        <Stat
          label="Unhealthy"
          value={sum(
            "warn",
            nodes.standing === "live",
            sick.map((node) => node.lost),
          )}
          note="on sick or dead nodes"
        />
      </dl>
      {judged && unjudged > 0 && (
        <Notice tone="plain" title={`No verdict on ${unjudged} of the Workloads.`}>
          <a href={link(["workloads"], { q: "no verdict:" })}>See why</a>
        </Notice>
      )}
      <Card
        title="Findings"
        hint="Workloads that hold more than they use"
        tools={
          <button
            className="primary"
            disabled={!judged}
            onClick={() => choose({ reclaim: everything })}
          >
            Plan a reclaim…
          </button>
        }
      >
        <Table
          label="Findings"
          columns={findingColumns}
          rows={findings}
          keyOf={idOf}
          empty={judged ? <Empty title="No quota is wasted" /> : <NoVerdicts />}
        />
      </Card>
      {unqueued.length > 0 && (
        <Card title="Pods outside any queue">
          <Table label="Unqueued pods" columns={unqueuedColumns} rows={unqueued} keyOf={idOf} />
        </Card>
      )}
      {sick.length > 0 && (
        <Card title="Nodes that have lost GPUs">
          <Table label="Sick nodes" columns={sickColumns} rows={sick} keyOf={(node) => node.name} />
        </Card>
      )}
      {reclaim && (
        <Reclaim
          key={reclaim}
          target={reclaim}
          idleAtFirst={findings.some((each) => idOf(each) === reclaim && each.state === "Idle")}
        />
      )}
    </>
  );
}
