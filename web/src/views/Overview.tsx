import { useMemo } from "react";
import { useCluster, useFetch, useRows, useSource, useTable } from "../data/cluster";
import { idOf, sumDevices, wasteStates, type Total, type Workload } from "../data/rows";
import { link } from "../shell/route";
import { Chart, spans, type Courses, type Line } from "../ui/Chart";
import { count, describe, goDuration, plural } from "../ui/format";
import { Card, Meter, Stat, Tabs, useChoice } from "../ui/parts";
import { Awaited, Empty } from "../ui/states";
import { Table, type Column } from "../ui/Table";
import { columns } from "./columns";
import { NoVerdicts } from "./Audit";

const mostListed = 5;
const lines: Line[] = [
  { name: "quota", label: "Quota", color: "quota", dashed: true },
  { name: "held", label: "Held", color: "held" },
  { name: "running", label: "Running", color: "running" },
  { name: "busy", label: "Busy", color: "busy" },
];

export function Overview() {
  const totals = [...useTable("totals")].sort(
    ([, a], [, b]) => (b.quota ?? b.held) - (a.quota ?? a.held),
  );
  const workloads = useRows("workloads");
  const [wasted, waiting] = useMemo(() => {
    const oldestFirst = (some: Workload[]) => some.sort((a, b) => a.since - b.since);
    return [
      oldestFirst(workloads.filter((each) => wasteStates.includes(each.state))),
      oldestFirst(workloads.filter((each) => each.state === "Waiting")),
    ];
  }, [workloads]);
  const judged = useSource("pods").standing === "live";

  return (
    <>
      {totals.map(([resource, total]) => (
        <Accelerator key={resource} resource={resource} total={total} />
      ))}
      {totals.length === 0 && (
        <Card title="Accelerators">
          <Empty title="No accelerators">
            No node has any, and no queue or Workload names one.
          </Empty>
        </Card>
      )}
      <div className="pair">
        <Card
          title="Waste"
          hint={
            wasted.length > 0 && `${describe(sumDevices(wasted.map((w) => w.held)))} held in vain`
          }
          tools={<a href={link(["audit"])}>Audit</a>}
        >
          <Table
            label="Waste"
            columns={[columns.name, columns.namespace, columns.state, columns.held, columns.since]}
            rows={wasted.slice(0, mostListed)}
            keyOf={idOf}
            empty={judged ? <Empty title="No quota is wasted" /> : <NoVerdicts />}
          />
        </Card>
        <Card
          title="Waiting longest"
          hint={waiting.length > 0 && `${plural(waiting.length, "Workload")} in line`}
          tools={<a href={link(["workloads"], { state: "Waiting" })}>All waiting</a>}
        >
          <Table
            label="Waiting longest"
            columns={[columns.name, columns.namespace, columns.requested, columns.since]}
            rows={waiting.slice(0, mostListed)}
            keyOf={idOf}
            empty={<Empty title="Nothing waits" />}
          />
        </Card>
      </div>
    </>
  );
}

function Accelerator({ resource, total }: { resource: string; total: Total }) {
  const { session, scope } = useCluster();
  const { quota, held, running, busy, healthy, waiting } = total;
  const ofQuota = quota ? `${Math.round((100 * held) / quota)}% of quota` : "reserved by Workloads";
  const quotaNote = quota === null ? "ClusterQueues cannot be read" : "of all queues";
  return (
    <Card
      title={resource}
      hint={scope && quota !== null && `Quota is the cluster's; the rest is of ${scope}`}
      tools={session.prometheus && <Tabs label="Time span" param="span" options={spans} />}
    >
      <dl className="stats">
        <Stat
          label="Quota"
          swatch="quota"
          value={count(quota)}
          note={healthy === null ? quotaNote : `${count(healthy)} healthy on nodes`}
        />
        <Stat label="Held" swatch="held" value={count(held)} note={ofQuota} />
        <Stat label="Running" swatch="running" value={count(running)} note="in running pods" />
        <Stat
          label="Busy"
          swatch="busy"
          value={count(busy)}
          note={
            session.prometheus
              ? `active within ${goDuration(session.idleWindow)}`
              : "needs Prometheus"
          }
        />
        <Stat label="Waiting" value={count(waiting)} note="asked for, not yet held" />
      </dl>
      <div className="band">
        <Meter
          most={Math.max(quota ?? 0, held, running ?? 0)}
          mark={quota ?? undefined}
          layers={layersOf(held, running, busy)}
          label={`${held} held, ${count(running)} running, ${count(busy)} busy`}
        />
      </div>
      <div className="split">
        {session.prometheus && <History resource={resource} />}
        <Holders resource={resource} />
      </div>
    </Card>
  );
}

function layersOf(held: number, running: number | null, busy: number | null) {
  return [
    { value: held, color: "held" },
    { value: running ?? 0, color: "running" },
    { value: busy ?? 0, color: "busy" },
  ];
}

function History({ resource }: { resource: string }) {
  const span = useChoice("span", spans);
  const history = useFetch<Courses>("totals", { resource, span }, 15);
  return (
    <div>
      <Awaited fetched={history} what="the history">
        {(courses) =>
          Object.keys(courses).length ? (
            <Chart label={`${resource} over time`} lines={lines} courses={courses} />
          ) : (
            <Empty title="No history yet">
              It comes from the queue controller's metrics, once Prometheus scrapes them.
            </Empty>
          )
        }
      </Awaited>
    </div>
  );
}

interface Holder {
  name: string;
  href: string;
  held: number;
  running: number;
  busy: number;
}

/** By namespace, or by LocalQueue within one. */
function Holders({ resource }: { resource: string }) {
  const { scope } = useCluster();
  const workloads = useRows("workloads");
  const holders = useMemo(() => {
    const holding = workloads.filter((each) => each.held?.[resource]);
    return [...Map.groupBy(holding, (each) => (scope ? each.queue : each.namespace))]
      .map(([name, own]): Holder => {
        const sum = (field: "held" | "running" | "busy") =>
          own.reduce((total, each) => total + (each[field]?.[resource] ?? 0), 0);
        const filter = { state: "Holding", ...(scope ? { queue: name } : { namespace: name }) };
        const href = link(["workloads"], filter);
        return { name, href, held: sum("held"), running: sum("running"), busy: sum("busy") };
      })
      .sort((a, b) => b.held - a.held || a.name.localeCompare(b.name));
  }, [workloads, resource, scope]);

  const shown: Column<Holder>[] = [
    {
      title: "Held by",
      width: "36%",
      cell: ({ name, href }) => (
        <a data-stop href={href}>
          {name}
        </a>
      ),
    },
    {
      title: "Use",
      cell: ({ held, running, busy }) => (
        <Meter
          most={holders[0]?.held ?? 0}
          layers={layersOf(held, running, busy)}
          label={`${held} held`}
        />
      ),
    },
    { title: "Held", width: 72, numeric: true, cell: ({ held }) => count(held) },
  ];
  return (
    <div>
      <Table
        label={`Holders of ${resource}`}
        columns={shown}
        rows={holders.slice(0, mostListed)}
        keyOf={(holder) => holder.name}
        empty={<Empty title="Nobody holds any" />}
      />
      {holders.length > mostListed && (
        <p className="foot">
          <a href={link(["workloads"], { state: "Holding" })}>
            and {count(holders.length - mostListed)} more
          </a>
        </p>
      )}
    </div>
  );
}
