import { useDeferredValue, useMemo } from "react";
import { useCluster, useRows, useSource, useTable } from "../data/cluster";
import { idOf, titleOf, type Node } from "../data/rows";
import { useRoute } from "../shell/route";
import { count, plural } from "../ui/format";
import { matcher, Search, Select, Swatch, Tabs, useChoice } from "../ui/parts";
import { Empty, Notice, Unreadable } from "../ui/states";
import { Booting } from "./Booting";
import { NodeMap, type Paint } from "./NodeMap";
import { NodePanel } from "./NodePanel";

const colorings = [
  ["namespace", "By namespace"],
  ["workload", "By Workload"],
] as const;
const filters = [
  ["", "All GPU nodes"],
  ["free", "With free GPUs"],
  ["sick", "Unhealthy"],
] as const;
const hues = 8;

function isFree(gpu: Node["gpus"][number]) {
  return gpu.pod === undefined && !gpu.unseen && !gpu.fault;
}

function searchTextOf({ name, block, rack, model, pods }: Node) {
  const holders = pods.map((pod) => `${idOf(pod)} ${pod.workload}`);
  return [name, block, rack, model, ...holders].join(" ").toLowerCase();
}

function holderOf(pod: Node["pods"][number], coloring: string) {
  return coloring === "namespace" ? pod.namespace : `${pod.namespace}/${pod.workload || pod.name}`;
}

/** The largest holders get a hue each, by name, so that hues seldom change hands. */
function usePaint(nodes: Node[], coloring: string) {
  const largest = useMemo(() => {
    const held = new Map<string, number>();
    for (const { gpus, pods } of nodes) {
      for (const gpu of gpus) {
        const pod = pods[gpu.pod ?? -1];
        if (!pod) continue;
        const holder = holderOf(pod, coloring);
        held.set(holder, (held.get(holder) ?? 0) + 1);
      }
    }
    const first = [...held].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1)).slice(0, hues + 1);
    return first.map(([holder]) => holder);
  }, [nodes, coloring]);
  const named = largest.slice(0, hues).sort().join(" ");
  const holders = useMemo(() => named.split(" ").filter(Boolean), [named]);
  const paint: Paint = useMemo(
    () => (pod) => `hue-${holders.indexOf(holderOf(pod, coloring)) + 1}`,
    [holders, coloring],
  );
  return { paint, holders, others: largest.length > hues };
}

export function Nodes() {
  const { session, scope } = useCluster();
  const { q, node: chosen } = useRoute().params;
  const search = useDeferredValue(q);
  const only = useChoice("only", filters);
  const coloring = useChoice("color", colorings);
  const source = useSource("nodes");
  const seesPods = useSource("pods").standing !== "forbidden" && !scope;
  const everyNode = useRows("nodes");
  const sick = useTable("sickNodes");
  const workloads = useTable("workloads");
  const all = useMemo(() => everyNode.filter((node) => node.gpus.length > 0), [everyNode]);
  const { paint, holders, others } = usePaint(all, coloring);

  const shown = useMemo(() => {
    const matches = matcher(search);
    return all.filter(
      (node) =>
        (only !== "free" || (node.ready && !node.cordoned && node.gpus.some(isFree))) &&
        (only !== "sick" || sick.has(node.name)) &&
        (!matches || matches(searchTextOf(node))),
    );
  }, [all, search, only, sick]);

  if (source.standing !== "live" && all.length === 0) {
    return (
      <>
        <Booting />
        <Unreadable source={source} what="nodes" />
      </>
    );
  }
  const gpus = shown.reduce((sum, node) => sum + node.gpus.length, 0);
  return (
    <>
      {!seesPods && (
        <Notice tone="plain">
          {scope ? `Only the pods of ${scope} are shown` : "You may not see pods"}, so a hatched GPU
          may be another's.
        </Notice>
      )}
      <Booting />
      <div className="toolbar">
        <Search label="Search nodes, racks and holders" />
        <Select label="Show" param="only" options={filters} />
        <Tabs label="Colour" param="color" options={colorings} />
        <output>
          {shown.length < all.length && `${count(shown.length)} of `}
          {plural(all.length, "node")}, {plural(gpus, "GPU")}
        </output>
      </div>
      <p className="legend">
        {holders.map((holder, index) => {
          const workload = workloads.get(holder);
          return (
            <span key={holder}>
              <Swatch color={`hue-${index + 1}`} />
              {workload ? titleOf(workload) : holder}
            </span>
          );
        })}
        {others && (
          <span>
            <Swatch color="hue-0" /> Others
          </span>
        )}
        <span className="apart">
          <i className="gpu" /> Free
        </span>
        {session.prometheus && (
          <span>
            <i className="gpu held sample" /> Held, filled to its load
          </span>
        )}
        <span>
          <i className="gpu fault" /> Faulty
        </span>
      </p>
      <div className={chosen ? "aside" : undefined}>
        {shown.length ? (
          <NodeMap nodes={shown} paint={paint} chosen={chosen} />
        ) : (
          <Empty title={all.length ? "No node matches" : "No node has a GPU"} />
        )}
        {chosen && <NodePanel name={chosen} paint={paint} />}
      </div>
    </>
  );
}
