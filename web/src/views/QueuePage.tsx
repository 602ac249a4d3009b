// One ClusterQueue, or with a namespace one LocalQueue.
import { useMemo } from "react";
import { useCluster, useFetch, useRows, useSource, useTable } from "../data/cluster";
import { idOf, worstFirst, type Named, type Quota, type Workload } from "../data/rows";
import { link } from "../shell/route";
import { amount, count, plural, sentence } from "../ui/format";
import { Card, Command, Meter } from "../ui/parts";
import { Empty, Loading, Notice, Unreadable } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { columns } from "./columns";
import { ActivityBadge, LocalQueues } from "./Queues";

function quotaFigure(title: string, field: keyof Quota, width: number): Column<Quota> {
  const cell = (quota: Quota) => {
    const value = quota[field];
    return typeof value === "number" ? (
      amount(value, quota.resource)
    ) : (
      <span className="faint">No limit</span>
    );
  };
  return { title, width, numeric: true, cell };
}

const quotaColumns: Column<Quota>[] = [
  { title: "Resource", width: "18%", cell: (quota) => quota.resource },
  { title: "Flavor", width: "14%", cell: (quota) => quota.flavor },
  {
    title: "Use",
    cell: ({ nominal, reserved }) => (
      <Meter
        most={Math.max(nominal, reserved)}
        mark={nominal}
        label={`${count(reserved)} of ${count(nominal)}`}
        layers={[
          { value: reserved, color: "borrowed" },
          { value: Math.min(reserved, nominal), color: "running" },
        ]}
      />
    ),
  },
  quotaFigure("Used", "reserved", 88),
  quotaFigure("Quota", "nominal", 88),
  quotaFigure("Borrowing limit", "borrowingLimit", 120),
  quotaFigure("Lending limit", "lendingLimit", 116),
];

export function QueuePage({ namespace, name }: Named) {
  const local = useTable("localQueues").get(idOf({ namespace, name }));
  const cluster = useTable("clusterQueues").get(local?.clusterQueue ?? (namespace ? "" : name));
  const kind = namespace ? "LocalQueue" : "ClusterQueue";
  const source = useSource(`${kind.toLowerCase()}s`);
  const queue = namespace ? local : cluster;
  if (!queue) {
    if (source.standing === "live") return <Empty title={`There is no such ${kind}`} />;
    return <Unreadable source={source} what={`${kind}s`} />;
  }
  const target = namespace ? `queue/${name} -n ${namespace}` : `clusterqueue/${name}`;
  return (
    <>
      <div className="heading">
        <h1>{name}</h1>
        <ActivityBadge queue={queue} />
        <span className="muted">
          {local ? (
            <>
              LocalQueue in {namespace}, which feeds{" "}
              <a href={link(["queues", local.clusterQueue])}>{local.clusterQueue}</a>
            </>
          ) : (
            `ClusterQueue${cluster?.parent ? ` in the cohort ${cluster.parent}` : ""}`
          )}
          {cluster && ` · ${cluster.strict ? "StrictFIFO" : "BestEffortFIFO"}`}
        </span>
        <Command
          label={queue.stopped ? "To resume it" : "To pause it"}
          words={`${queue.stopped ? "resume" : "stop"} ${target}`}
        />
      </div>
      {queue.trouble && <Notice tone="warn">{sentence(queue.trouble)}</Notice>}
      {cluster && (
        <Card title="Quota" hint={local && `of the ClusterQueue ${cluster.name}`}>
          <Table
            label="Quota"
            columns={quotaColumns}
            rows={cluster.quotas}
            keyOf={(quota) => `${quota.flavor} ${quota.resource}`}
            empty={<Empty title="It has no quota" />}
          />
        </Card>
      )}
      <WaitingLine namespace={namespace} name={name} />
      <Holding namespace={namespace} name={name} />
      {!namespace && <LocalQueues of={name} />}
    </>
  );
}

function isIn(workload: Workload, namespace: string, name: string) {
  return namespace
    ? workload.namespace === namespace && workload.queue === name
    : workload.clusterQueue === name;
}

const holdingColumns: Column<Workload>[] = [
  { ...columns.name, width: "22%" },
  columns.namespace,
  columns.state,
  columns.held,
  columns.since,
  columns.evidence,
];

function Holding({ namespace, name }: Named) {
  const workloads = useRows("workloads");
  const rows = useMemo(
    () => workloads.filter((each) => each.held && isIn(each, namespace, name)).sort(worstFirst),
    [workloads, namespace, name],
  );
  if (rows.length === 0) return null;
  return (
    <Card title="Holding its GPUs" hint={plural(rows.length, "Workload")}>
      <Table label="Holders" columns={holdingColumns} rows={rows} keyOf={idOf} />
    </Card>
  );
}

interface Pending {
  items: { metadata: Named; positionInClusterQueue: number }[] | null;
}

function WaitingLine({ namespace, name }: Named) {
  const { scope } = useCluster();
  const workloads = useRows("workloads");
  const { data, refusal } = useFetch<Pending>("line", { namespace, name }, 3);
  const places = useMemo(
    () =>
      new Map(data?.items?.map((item) => [idOf(item.metadata), item.positionInClusterQueue + 1])),
    [data],
  );
  const rows = useMemo(() => {
    const placeOf = (workload: Workload) => places.get(idOf(workload)) ?? Number.MAX_SAFE_INTEGER;
    return workloads
      .filter((each) => each.state === "Waiting" && isIn(each, namespace, name))
      .map((workload) => ({ workload, place: placeOf(workload) }))
      .sort(
        ({ workload: a, place }, { workload: b, place: other }) =>
          place - other || b.priority - a.priority || a.created - b.created,
      )
      .map(({ workload }) => workload);
  }, [workloads, places, namespace, name]);

  const shown: Column<Workload>[] = [
    {
      title: "Place",
      hint: "In the ClusterQueue's line",
      width: 64,
      cell: (row) => <span className="muted">{count(places.get(idOf(row)))}</span>,
    },
    { ...columns.name, width: "22%" },
    columns.namespace,
    columns.requested,
    columns.priority,
    columns.since,
    columns.evidence,
  ];
  const where = scope && !namespace ? ` of ${scope}` : "";
  return (
    <Card title="Waiting line" hint={rows.length > 0 && plural(rows.length, "Workload") + where}>
      {!data && !refusal ? (
        <Loading />
      ) : (
        <Table
          label="Waiting line"
          columns={shown}
          rows={rows}
          keyOf={idOf}
          empty={<Empty title={`Nothing${where} waits`} />}
        />
      )}
      {refusal && rows.length > 0 && (
        <p className="foot">
          Ordered by priority and age, since the true order cannot be read: {refusal.message}
        </p>
      )}
    </Card>
  );
}
