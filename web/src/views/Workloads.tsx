import { useDeferredValue, useMemo } from "react";
import { useCluster, useRows, useSource, useTable } from "../data/cluster";
import { idOf, states, wasteStates, worstFirst, type Workload } from "../data/rows";
import { link, useRoute } from "../shell/route";
import { count, plural } from "../ui/format";
import { Load, matcher, optionsOf, Search, Select } from "../ui/parts";
import { Empty, Notice } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { columns } from "./columns";

const searchTexts = new WeakMap<Workload, string>();

function searchTextOf(workload: Workload) {
  let text = searchTexts.get(workload);
  if (text === undefined) {
    const { owner, queue, clusterQueue, state, evidence, requested } = workload;
    const words = [idOf(workload), owner, queue, clusterQueue, state, evidence];
    text = [...words, ...Object.keys(requested)].join(" ").toLowerCase();
    searchTexts.set(workload, text);
  }
  return text;
}

function inState(workload: Workload, state: string) {
  if (state === "Holding") return workload.held !== undefined;
  return state === "Wasting" ? wasteStates.includes(workload.state) : workload.state === state;
}

export function Workloads() {
  const { session, scope } = useCluster();
  const { q, state, namespace, queue } = useDeferredValue(useRoute().params);
  const unsorted = useRows("workloads");
  const all = useMemo(() => unsorted.toSorted(worstFirst), [unsorted]);
  const loads = useTable("workloadLoads");
  const pods = useSource("pods");

  const rows = useMemo(() => {
    const matches = matcher(q);
    return all.filter(
      (each) =>
        (!state || inState(each, state)) &&
        (!namespace || each.namespace === namespace) &&
        (!queue || each.queue === queue) &&
        (!matches || matches(searchTextOf(each))),
    );
  }, [all, q, state, namespace, queue]);

  const options = useMemo(() => {
    const valuesOf = (field: "namespace" | "queue", chosen = "") =>
      optionsOf([...new Set(all.map((each) => each[field])).add(chosen)].filter(Boolean).sort());
    const tally = Map.groupBy(all, (each) => each.state);
    return {
      state: [
        ["", "Any state"],
        ["Holding", "Holding GPUs"],
        ["Wasting", "Wasting GPUs"],
        ...states
          .filter((each) => tally.has(each) || each === state)
          .map((each) => [each, `${each} (${count(tally.get(each)?.length ?? 0)})`] as const),
      ],
      namespace: [["", "Any namespace"], ...valuesOf("namespace", namespace)],
      queue: [["", "Any queue"], ...valuesOf("queue", queue)],
    } as const;
  }, [all, state, namespace, queue]);

  const load: Column<Workload> = useMemo(
    () => ({
      title: "GPU load",
      width: 112,
      numeric: true,
      cell: (row) => <Load percent={loads.get(idOf(row))} />,
      order: (row) => loads.get(idOf(row)) ?? -1,
    }),
    [loads],
  );
  const prioritized = useMemo(() => all.some((each) => each.priority !== 0), [all]);
  const shown = [
    { ...columns.name, width: "17%" },
    ...(scope ? [] : [columns.namespace]),
    columns.queue,
    columns.state,
    columns.requested,
    ...(session.prometheus ? [load] : []),
    ...(prioritized ? [columns.priority] : []),
    columns.since,
    columns.evidence,
  ];

  return (
    <>
      {pods.standing === "forbidden" && (
        <Notice tone="plain" title="You may not see pods.">
          The states here are those that the Workloads report, and none counts as waste.
        </Notice>
      )}
      <div className="toolbar">
        <Search label="Search Workloads" />
        <Select label="State" param="state" options={options.state} />
        {!scope && <Select label="In namespace" param="namespace" options={options.namespace} />}
        <Select label="Queue" param="queue" options={options.queue} />
        <output>
          {rows.length < all.length && `${count(rows.length)} of `}
          {plural(all.length, "Workload")}
        </output>
      </div>
      <div className="card">
        <Table
          label="Workloads"
          columns={shown}
          rows={rows}
          keyOf={idOf}
          empty={
            all.length ? (
              <Empty title="No Workload matches">
                <a href={link(["workloads"])}>Clear the filters</a>
              </Empty>
            ) : (
              <Empty title="No Workloads">
                A job gets one once it has the label <code>kueue.x-k8s.io/queue-name</code>.
              </Empty>
            )
          }
        />
      </div>
    </>
  );
}
