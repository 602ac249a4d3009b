import { useMemo } from "react";
import { useFetch, useStatus } from "../data/cluster";
import { Chart, type Courses, type Line } from "../ui/Chart";
import { count, moment, secondsOf, sentence } from "../ui/format";
import { Age, Badge, Card, Meter, optionsOf, Select, Stat, Tabs, useChoice } from "../ui/parts";
import { Awaited, Empty, Notice } from "../ui/states";
import { Table, type Column } from "../ui/Table";

const periods = [
  ["30", "30 days"],
  ["7", "7 days"],
  ["1", "Today"],
] as const;
const dimensions = [
  ["namespace", "By namespace"],
  ["queue", "By LocalQueue"],
  ["clusterqueue", "By ClusterQueue"],
  ["flavor", "By flavor"],
  ["submitter", "By submitter"],
] as const;
const lines: Line[] = [
  { name: "held", label: "Held", color: "held" },
  { name: "busy", label: "Busy", color: "busy" },
];

/** It also has a member for each dimension that it is grouped by. */
type UsageLine = Record<string, unknown> & {
  day: string;
  resource: string;
  heldHours: number;
  measuredHours: number | null;
  busyHours: number | null;
};

interface Budget {
  clusterQueue: string;
  namespace: string | null;
  localQueue: string | null;
  period: string;
  periodEnd: string;
  gpuHours: number;
  warningPercent: number;
  usedHours: number | null;
  state: "Within" | "Warning" | "Spent";
}

interface Report {
  asOf: string;
  lines: UsageLine[];
  budgets: Budget[];
  warnings: string[];
}

interface Sum {
  name: string;
  held: number;
  /** Null where no GPU was measured. */
  busy: number | null;
  measured: number;
}

function sumOf(name: string, some: UsageLine[]): Sum {
  const total = (field: "heldHours" | "measuredHours" | "busyHours") =>
    some.reduce((sum, line) => sum + (line[field] ?? 0), 0);
  const measured = total("measuredHours");
  return { name, held: total("heldHours"), busy: measured ? total("busyHours") : null, measured };
}

function busyShare({ busy, measured }: Sum) {
  return busy === null ? "–" : `${Math.round((100 * busy) / measured)}%`;
}

function groupOf(line: UsageLine, by: string) {
  const key = Object.keys(line).find((member) => member.toLowerCase() === by) ?? by;
  const name = String(line[key] || "(none)");
  return by === "queue" ? `${String(line.namespace)}/${name}` : name;
}

export function Usage() {
  const served = useStatus()?.muster;
  const days = useChoice("days", periods);
  const by = useChoice("by", dimensions);
  const report = useFetch<Report>(served ? "usage" : null, { days, by }, 15);
  const resources = optionsOf(report.data?.lines.map((line) => line.resource).sort() ?? []);
  const resource = useChoice("resource", resources);
  if (!served) {
    return (
      <Empty title="Usage needs muster">
        muster records GPU-hours and keeps budgets while it is the queue controller. It is not in
        this cluster.
      </Empty>
    );
  }
  return (
    <>
      <div className="toolbar">
        <Tabs label="Period" param="days" options={periods} />
        <Select label="Group" param="by" options={dimensions} />
        {resources.length > 0 && <Select label="Resource" param="resource" options={resources} />}
        <output>{report.data && `As of ${moment(secondsOf(report.data.asOf))}`}</output>
      </div>
      <Awaited fetched={report} what="usage">
        {(data) => (
          <>
            {data.warnings.map((warning) => (
              <Notice key={warning} tone="warn">
                {sentence(warning)}
              </Notice>
            ))}
            <Hours report={data} resource={resource} by={by} days={Number(days)} />
            <Budgets budgets={data.budgets} />
          </>
        )}
      </Awaited>
    </>
  );
}

function Hours(props: { report: Report; resource: string; by: string; days: number }) {
  const { report, resource, by, days } = props;
  const { total, groups, courses } = useMemo(() => {
    const own = report.lines.filter((line) => line.resource === resource);
    const byDay = Map.groupBy(own, (line) => secondsOf(line.day));
    const today = Math.floor(secondsOf(report.asOf) / 86400) * 86400;
    const daily = Array.from({ length: days }, (_, index) => {
      const time = today - 86400 * (days - 1 - index);
      return { time, ...sumOf("", byDay.get(time) ?? []) };
    });
    const total = sumOf("", own);
    const courses: Courses = { held: daily.map(({ time, held }) => [time, held]) };
    if (total.busy !== null) courses.busy = daily.map(({ time, busy }) => [time, busy ?? 0]);
    const groups = [...Map.groupBy(own, (line) => groupOf(line, by))]
      .map(([name, some]) => sumOf(name, some))
      .sort((a, b) => b.held - a.held);
    return { total, groups, courses };
  }, [report, resource, by, days]);

  const shown: Column<Sum>[] = [
    { title: "Who", width: "28%", cell: ({ name }) => <span title={name}>{name}</span> },
    {
      title: "Use",
      cell: ({ held, busy }) => (
        <Meter
          most={groups[0]?.held ?? 0}
          label={`${count(held)} held, ${count(busy)} busy`}
          layers={[
            { value: held, color: "held" },
            { value: busy ?? 0, color: "busy" },
          ]}
        />
      ),
    },
    { title: "Held", width: 100, numeric: true, cell: ({ held }) => count(held) },
    { title: "Busy", width: 100, numeric: true, cell: ({ busy }) => count(busy) },
    { title: "Busy share", width: 104, numeric: true, cell: busyShare },
  ];
  return (
    <Card title="GPU-hours" hint="by day, in UTC">
      {groups.length ? (
        <>
          <dl className="stats">
            <Stat label="Held" swatch="held" value={count(total.held)} note="GPU-hours of quota" />
            <Stat label="Busy" swatch="busy" value={count(total.busy)} note="GPU-hours of work" />
            <Stat label="Busy share" value={busyShare(total)} note="of the hours with metrics" />
          </dl>
          {days > 1 && <Chart label="GPU-hours by day" lines={lines} courses={courses} daily />}
          <Table label="GPU-hours" columns={shown} rows={groups} keyOf={({ name }) => name} />
        </>
      ) : (
        <Empty title="No GPU was held in this period" />
      )}
    </Card>
  );
}

function ownerOf({ clusterQueue, namespace, localQueue }: Budget) {
  if (!namespace) return clusterQueue;
  return `${namespace}${localQueue ? `/${localQueue}` : ""} in ${clusterQueue}`;
}

const levels = { Within: "good", Warning: "warn", Spent: "bad" } as const;

const budgetColumns: Column<Budget>[] = [
  { title: "For", width: "28%", cell: ownerOf },
  {
    title: "Use",
    cell: ({ usedHours, gpuHours, warningPercent, state }) =>
      usedHours === null ? (
        <span className="faint">Shared with other namespaces</span>
      ) : (
        <Meter
          most={gpuHours}
          mark={(gpuHours * warningPercent) / 100}
          label={`${count(usedHours)} of ${count(gpuHours)}; it warns at ${warningPercent}%`}
          layers={[{ value: usedHours, color: state === "Within" ? "running" : levels[state] }]}
        />
      ),
  },
  { title: "Used", width: 100, numeric: true, cell: ({ usedHours }) => count(usedHours) },
  {
    title: "Budget",
    width: 136,
    numeric: true,
    cell: ({ gpuHours, period }) => `${count(gpuHours)} a ${period.toLowerCase()}`,
  },
  {
    title: "Renews in",
    width: 100,
    numeric: true,
    cell: ({ periodEnd }) => <Age time={secondsOf(periodEnd)} ahead />,
  },
  {
    title: "State",
    width: 104,
    numeric: true,
    cell: ({ state }) => <Badge tone={levels[state]}>{state}</Badge>,
  },
];

function Budgets({ budgets }: { budgets: Budget[] }) {
  return (
    <Card title="Budgets" hint="in GPU-hours">
      <Table
        label="Budgets"
        columns={budgetColumns}
        rows={budgets}
        keyOf={ownerOf}
        empty={
          <Empty title="No budgets">
            A ClusterQueue gets one from the annotation <code>muster.dev/budget-gpu-hours</code>.
          </Empty>
        }
      />
    </Card>
  );
}
