import { useMemo } from "react";
import { useRows, useSource } from "../data/cluster";
import { cohortTree, type Branch } from "../data/quota";
import { idOf, type Activity, type LocalQueue } from "../data/rows";
import { link } from "../shell/route";
import { amount, count } from "../ui/format";
import { Badge, Card, Clipped, Meter, optionsOf, Select, Swatch, useChoice } from "../ui/parts";
import { Empty, Unreadable } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { Workers } from "./Workers";

export function ActivityBadge({ queue }: { queue: Activity }) {
  if (!queue.stopped && !queue.trouble) return null;
  return (
    <span title={queue.trouble}>
      <Badge tone={queue.stopped ? "warn" : "bad"}>{queue.stopped ? "Stopped" : "Inactive"}</Badge>
    </span>
  );
}

function faintZero(text: string) {
  return text === "0" ? <span className="zero">0</span> : text;
}

function treeColumns(resource: string, fair: boolean): Column<Branch>[] {
  const figure = (
    title: string,
    field: "nominal" | "used" | "borrowed" | "lent",
    hint: string,
  ) => ({
    title,
    hint,
    width: 88,
    numeric: true,
    cell: (row: Branch) => faintZero(amount(row[field], resource)),
  });
  const share: Column<Branch>[] = [
    { title: "Weight", width: 72, numeric: true, cell: (row) => count(row.member?.weight ?? 1) },
    {
      title: "Fair share",
      hint: "What it borrows, in thousandths of what can be lent, over its weight. The lowest goes first",
      width: 88,
      numeric: true,
      cell: ({ member }) => ((member?.share ?? 0) > 1e15 ? "∞" : faintZero(count(member?.share))),
    },
  ];
  return [
    {
      title: "Name",
      width: "24%",
      cell: ({ name, depth, queue }) => (
        <span
          className={depth ? "branch below" : "branch"}
          style={{ marginLeft: 18 * Math.max(0, depth - 1) }}
        >
          {queue ? (
            <a data-stop href={link(["queues", name])}>
              {name}
            </a>
          ) : (
            <strong>{name}</strong>
          )}
          {queue ? <ActivityBadge queue={queue} /> : <span className="faint small">cohort</span>}
        </span>
      ),
    },
    {
      title: "Use",
      cell: ({ nominal, used, borrowed, lent }) => (
        <Meter
          most={Math.max(nominal, used)}
          mark={nominal}
          label={`${amount(used, resource)} of ${amount(nominal, resource)}`}
          layers={[
            { value: used + lent, color: "lent" },
            { value: used, color: "borrowed" },
            { value: used - borrowed, color: "running" },
          ]}
        />
      ),
    },
    figure("Used", "used", "Reserved by Workloads"),
    figure("Quota", "nominal", "Nominal quota, with that of all below it"),
    figure("Borrowed", "borrowed", "Used beyond its quota"),
    figure("Lent", "lent", "What others borrow, divided among the lenders by what each offers"),
    ...(fair ? share : []),
    { title: "Waiting", width: 84, numeric: true, cell: (row) => faintZero(count(row.waiting)) },
  ];
}

function Tree() {
  const queues = useRows("clusterQueues");
  const cohorts = useRows("cohorts");
  const source = useSource("clusterqueues");
  const blind = useSource("cohorts").standing === "forbidden";
  const quotas = [...queues, ...cohorts].flatMap((member) => member.quotas);
  const resources = optionsOf(
    quotas
      .toSorted((a, b) => +b.accelerator - +a.accelerator || a.resource.localeCompare(b.resource))
      .map((quota) => quota.resource),
  );
  const resource = useChoice("resource", resources);
  const named = optionsOf(quotas.filter((q) => q.resource === resource).map((q) => q.flavor));
  const flavors = [["", "All flavors"] as const, ...named];
  const summed = useChoice("flavor", flavors) || named.map(([flavor]) => flavor).join(" ");
  const rows = useMemo(
    () => cohortTree(queues, cohorts, resource, summed.split(" ")),
    [queues, cohorts, resource, summed],
  );

  return (
    <Card
      title="Cohorts and ClusterQueues"
      hint={blind && rows.length > 0 && "without the Cohorts' own quota, which you may not see"}
      tools={
        resources.length > 0 && (
          <>
            <Select label="Resource" param="resource" options={resources} />
            <Select label="Flavor" param="flavor" options={flavors} />
          </>
        )
      }
    >
      <Table
        label="Cohort tree"
        columns={treeColumns(
          resource,
          queues.some((queue) => queue.share !== null),
        )}
        rows={rows}
        keyOf={(row) => `${!row.queue} ${row.name}`}
        empty={
          source.standing === "live" ? (
            <Empty title="No ClusterQueues">
              <code>muster init</code> prints a first set for this cluster's nodes.
            </Empty>
          ) : (
            <Unreadable source={source} what="ClusterQueues" />
          )
        }
      />
      {rows.length > 0 && (
        <p className="foot legend">
          <span>
            <Swatch color="running" /> Own quota in use
          </span>
          <span>
            <Swatch color="borrowed" /> Borrowed
          </span>
          <span>
            <Swatch color="lent" /> Lent to others
          </span>
        </p>
      )}
    </Card>
  );
}

const localColumns: Column<LocalQueue>[] = [
  {
    title: "Name",
    width: "24%",
    cell: (queue) => (
      <span className="branch">
        <a data-stop href={link(["queues", queue.namespace, queue.name])}>
          {queue.name}
        </a>
        <ActivityBadge queue={queue} />
      </span>
    ),
  },
  { title: "Namespace", cell: (queue) => <Clipped text={queue.namespace} /> },
  { title: "ClusterQueue", cell: (queue) => <Clipped text={queue.clusterQueue} /> },
  { title: "Admitted", width: 88, numeric: true, cell: (q) => faintZero(count(q.admitted)) },
  { title: "Waiting", width: 84, numeric: true, cell: (q) => faintZero(count(q.waiting)) },
];

export function LocalQueues({ of }: { of?: string }) {
  const source = useSource("localqueues");
  const rows = useRows("localQueues")
    .filter((queue) => !of || queue.clusterQueue === of)
    .sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  return (
    <Card title="LocalQueues">
      <Table
        label="LocalQueues"
        columns={localColumns}
        rows={rows}
        keyOf={idOf}
        empty={
          source.standing === "live" ? (
            <Empty title="No LocalQueues" />
          ) : (
            <Unreadable source={source} what="LocalQueues" />
          )
        }
      />
    </Card>
  );
}

export function Queues() {
  return (
    <>
      <Tree />
      <Workers />
      <LocalQueues />
    </>
  );
}
