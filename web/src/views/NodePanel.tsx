import { useTable } from "../data/cluster";
import { idOf, type Gpu, type Node } from "../data/rows";
import { choose } from "../shell/route";
import { sentence } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Badge, Card, Load, WorkloadLink } from "../ui/parts";
import { Empty, Notice } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { GpuCell, type Paint } from "./NodeMap";

function Holder({ node, gpu }: { node: Node; gpu: Gpu }) {
  const workloads = useTable("workloads");
  const pod = node.pods[gpu.pod ?? -1];
  if (!pod)
    return <span className="faint">{gpu.unseen ? "Unknown" : gpu.fault ? "Faulty" : "Free"}</span>;
  const workload = workloads.get(idOf({ ...pod, name: pod.workload }));
  return (
    <span title={`Pod ${idOf(pod)}`}>
      <span className="muted">{pod.namespace}/</span>
      {workload ? <WorkloadLink workload={workload} /> : pod.name}
    </span>
  );
}

/** The keyboard goes on from the node that was open. */
function closePanel() {
  document.querySelector<HTMLElement>(".node[aria-pressed=true]")?.focus({ preventScroll: true });
  choose({ node: undefined });
}

export function NodePanel({ name, paint }: { name: string; paint: Paint }) {
  const node = useTable("nodes").get(name);
  const loads = useTable("nodeLoads").get(name);
  const sickness = useTable("sickNodes").get(name)?.evidence;
  const close = (
    <button className="quiet" aria-label="Close" autoFocus onClick={closePanel}>
      <Icon name="close" />
    </button>
  );
  const columnsOf = (shown: Node): Column<Gpu>[] => [
    {
      title: "GPU",
      width: 70,
      cell: (gpu, index) => (
        <span className="branch">
          <GpuCell node={shown} gpu={gpu} load={loads?.[index]} paint={paint} />
          {gpu.index}
        </span>
      ),
    },
    { title: "Holder", cell: (gpu) => <Holder node={shown} gpu={gpu} /> },
    { title: "Load", width: 108, numeric: true, cell: (_, at) => <Load percent={loads?.[at]} /> },
  ];
  return (
    <div className="panel" onKeyDown={(e) => e.key === "Escape" && closePanel()}>
      <Card title={name} tools={close}>
        {node ? (
          <>
            <p className="prose advice">
              <Badge tone={node.ready ? "good" : "bad"}>{node.ready ? "Ready" : "NotReady"}</Badge>
              {node.cordoned && <Badge tone="warn">Cordoned</Badge>}
              <span className="muted">
                {[node.model, node.block, node.rack].filter(Boolean).join(" · ")}
              </span>
            </p>
            {sickness && <Notice tone="warn">{sentence(sickness)}</Notice>}
            <Table
              label="GPUs"
              columns={columnsOf(node)}
              rows={node.gpus.slice(0, 100)}
              keyOf={(gpu) => `${node.gpus.indexOf(gpu)}`}
              empty={<Empty title="It has no GPUs" />}
            />
          </>
        ) : (
          <Empty title="There is no such node" />
        )}
      </Card>
    </div>
  );
}
