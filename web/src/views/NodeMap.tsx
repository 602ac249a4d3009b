// Racks side by side under their block. Only the shelves near the screen are rendered.
import { memo, useLayoutEffect, useMemo, useState, type CSSProperties } from "react";
import { useTable } from "../data/cluster";
import { idOf, type Gpu, type Node } from "../data/rows";
import { choose } from "../shell/route";
import { count, plural } from "../ui/format";
import { useWindowed } from "../ui/window";

/** The name of a holder's colour. */
export type Paint = (pod: Node["pods"][number]) => string;

// In pixels, as in the style sheet.
const rackWidth = 262;
const rackChrome = 26;
const rackHeading = 30;
const headingHeight = 36;
const lineHeight = 18;
const linePadding = 6;
const gpusPerLine = 8;
const nodesPerColumn = 18;

interface Column {
  rack: string;
  nodes: Node[];
}

interface Shelf {
  /** On the first shelf of a block. */
  heading?: { block: string; nodes: Node[] };
  columns: Column[];
}

const naturally = new Intl.Collator("en", { numeric: true }).compare;

function chunks<T>(all: T[], size: number) {
  return Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
    all.slice(index * size, (index + 1) * size),
  );
}

function groupsOf(nodes: Node[], level: "block" | "rack") {
  return [...Map.groupBy(nodes, (node) => node[level])].sort(
    ([a], [b]) => +!a - +!b || naturally(a, b),
  );
}

function shelvesOf(nodes: Node[], across: number): Shelf[] {
  return groupsOf(nodes, "block").flatMap(([block, inBlock]) => {
    const columns = groupsOf(inBlock, "rack").flatMap(([rack, inRack]) => {
      inRack.sort((a, b) => naturally(a.name, b.name));
      const height = rack
        ? nodesPerColumn
        : Math.min(nodesPerColumn, Math.ceil(inRack.length / across));
      return chunks(inRack, height).map((part) => ({ rack, nodes: part }));
    });
    return chunks(columns, across).map((part, index) => ({
      heading: index === 0 ? { block, nodes: inBlock } : undefined,
      columns: part,
    }));
  });
}

function heightOf(shelf?: Shelf) {
  if (!shelf) return 0;
  const ofNode = (node: Node) =>
    linePadding + lineHeight * Math.ceil(node.gpus.length / gpusPerLine);
  const columns = shelf.columns.map(({ rack, nodes }) =>
    nodes.reduce((sum, node) => sum + ofNode(node), rack ? rackHeading : 0),
  );
  return (shelf.heading ? headingHeight : 0) + rackChrome + Math.max(...columns);
}

function heldOf(nodes: Node[]) {
  const gpus = nodes.flatMap((node) => node.gpus);
  return `${count(gpus.filter((gpu) => gpu.pod !== undefined).length)} of ${count(gpus.length)} held`;
}

export function NodeMap(props: { nodes: Node[]; paint: Paint; chosen?: string }) {
  const loads = useTable("nodeLoads");
  const sick = useTable("sickNodes");
  const [across, setAcross] = useState(4);
  const shelves = useMemo(() => shelvesOf(props.nodes, across), [props.nodes, across]);
  const { box, list, width, indexes, before, after } = useWindowed<HTMLDivElement>(
    shelves.length,
    (index) => heightOf(shelves[index]),
    1,
  );
  useLayoutEffect(() => {
    if (width) setAcross(Math.max(1, Math.floor((width + 12) / rackWidth)));
  }, [width]);
  useLayoutEffect(() => list.measure(), [list, shelves]);

  return (
    <div ref={box} style={{ paddingTop: before, paddingBottom: after }}>
      {indexes.map((index) => {
        const shelf = shelves[index] as Shelf;
        return (
          <div key={index} style={{ height: heightOf(shelf) }}>
            {shelf.heading && (
              <h2 className="block">
                {shelf.heading.block
                  ? `Block ${shelf.heading.block}`
                  : index
                    ? "Other nodes"
                    : "Nodes"}
                <span className="hint">
                  {plural(shelf.heading.nodes.length, "node")} · {heldOf(shelf.heading.nodes)}
                </span>
              </h2>
            )}
            <div
              className="shelf"
              style={{ gridTemplateColumns: `repeat(${across}, minmax(0, 1fr))` }}
            >
              {shelf.columns.map(({ rack, nodes }) => (
                <div key={nodes[0]?.name} className="card rack">
                  {rack && (
                    <h3>
                      <span title={rack}>Rack {rack}</span>
                      <span className="hint">{heldOf(nodes)}</span>
                    </h3>
                  )}
                  {nodes.map((node) => (
                    <NodeLine
                      key={node.name}
                      node={node}
                      loads={loads.get(node.name)}
                      sickness={sick.get(node.name)?.evidence}
                      paint={props.paint}
                      chosen={node.name === props.chosen}
                    />
                  ))}
                </div>
              ))}
            </div>
          </div>
        );
      })}
    </div>
  );
}

export function GpuCell(props: { node: Node; gpu: Gpu; load?: number | null; paint: Paint }) {
  const { node, gpu, load } = props;
  const pod = node.pods[gpu.pod ?? -1];
  const holder = pod ? idOf(pod) : gpu.unseen ? "Holder unknown" : "Free";
  const kind = gpu.fault ? "fault" : pod ? "held" : gpu.unseen ? "unseen" : "";
  const style = pod && { "--hue": `var(--${props.paint(pod)})`, "--load": `${load ?? 0}%` };
  return (
    <i
      className={`gpu ${kind} ${typeof load === "number" ? "" : "unmeasured"}`}
      style={style as CSSProperties}
      title={[holder, typeof load === "number" && `${load}% load`, gpu.fault]
        .filter(Boolean)
        .join("\n")}
    />
  );
}

const NodeLine = memo(function NodeLine(props: {
  node: Node;
  loads?: (number | null)[];
  sickness?: string;
  paint: Paint;
  chosen: boolean;
}) {
  const { node, loads, sickness, paint, chosen } = props;
  return (
    <button
      data-stop
      className={`node ${node.ready && !node.cordoned ? "" : "out"}`}
      aria-pressed={chosen}
      aria-label={`${node.name}: ${heldOf([node])}${sickness ? ", unhealthy" : ""}`}
      onClick={() => choose({ node: chosen ? undefined : node.name })}
    >
      <span className={sickness ? "bad" : undefined} title={sickness ?? node.name}>
        <bdi>{node.name}</bdi>
      </span>
      <span className="gpus">
        {node.gpus.map((gpu, index) => (
          <GpuCell key={index} node={node} gpu={gpu} load={loads?.[index]} paint={paint} />
        ))}
      </span>
    </button>
  );
});
