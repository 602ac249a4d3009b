// What `muster explain` says, or under Kueue the stored reason.
import { useFetch, useStatus } from "../data/cluster";
import type { Workload } from "../data/rows";
import { count, moment, secondsOf, sentence } from "../ui/format";
import { Age, Badge, Card, Stat, workloadLink } from "../ui/parts";
import { Table, type Column } from "../ui/Table";

interface Party {
  namespace: string | null;
  name: string | null;
  owner: { name: string } | null;
  clusterQueue: string | null;
}

interface Holder extends Party {
  holds: Record<string, string>;
  estimatedEnd: string | null;
  leaving: boolean;
}

interface Shortfall {
  flavor: string;
  resource: string;
  requested: string;
  free: string;
  quota: string;
}

interface Explained {
  message: string;
  position: number | null;
  waiting: number;
  estimatedStart: string | null;
  estimatedEnd: string | null;
  basis: string | null;
  restsOn: string | null;
  shortfalls: Shortfall[];
  behind: Party | null;
  holders: Holder[];
  moreHolders: number;
  preempts: Holder[];
  morePreempted: number;
  changes: { who: string; message: string }[];
  eviction: { time: string | null; reason: string; message: string; for: Party | null } | null;
}

function PartyLink({ party: { namespace, name, owner, clusterQueue } }: { party: Party }) {
  if (!namespace || !name)
    return <span className="muted">a Workload of {clusterQueue ?? "another queue"}</span>;
  return (
    <a data-stop href={workloadLink({ namespace, name })}>
      {namespace}/{owner?.name ?? name}
    </a>
  );
}

function Ahead({ time }: { time: string }) {
  const seconds = secondsOf(time);
  return seconds <= Date.now() / 1000 + 1 ? (
    "Now"
  ) : (
    <>
      in <Age time={seconds} ahead />
    </>
  );
}

const shortfallColumns: Column<Shortfall>[] = [
  { title: "Short of", cell: (row) => row.resource },
  { title: "Flavor", cell: (row) => row.flavor },
  { title: "Needs", width: 90, numeric: true, cell: (row) => row.requested },
  { title: "Free", width: 90, numeric: true, cell: (row) => row.free },
  { title: "Quota", width: 90, numeric: true, cell: (row) => row.quota },
];

function Parties({ title, first, more }: { title: string; first: Holder[]; more: number }) {
  const shown: Column<Holder>[] = [
    { title, cell: (row) => <PartyLink party={row} /> },
    {
      title: "Holds",
      numeric: true,
      cell: (row) =>
        Object.entries(row.holds)
          .map(([resource, quantity]) => `${quantity} ${resource}`)
          .join(", "),
    },
    {
      title: "Ends",
      width: 110,
      numeric: true,
      cell: ({ leaving, estimatedEnd }) =>
        leaving ? "Leaving" : estimatedEnd ? <Ahead time={estimatedEnd} /> : "Unknown",
    },
  ];
  return (
    <>
      <Table label={title} columns={shown} rows={first} keyOf={(row) => `${first.indexOf(row)}`} />
      {more > 0 && <p className="foot">and {count(more)} more</p>}
    </>
  );
}

function groundsOf({ basis, restsOn }: Explained) {
  if (!basis) return `Going by ${restsOn}.`;
  return basis === "Unknown" ? `There is no estimate: ${restsOn}.` : `If ${restsOn}.`;
}

function Estimates({ explained }: { explained: Explained }) {
  const { position, waiting, estimatedStart, estimatedEnd, basis } = explained;
  const timed = (label: string, time: string | null) => (
    <Stat
      label={label}
      value={time ? <Ahead time={time} /> : "Unknown"}
      note={time && moment(secondsOf(time))}
    />
  );
  if (!basis && !position && !estimatedEnd) return null;
  return (
    <dl className="stats">
      {basis && timed("Estimated start", estimatedStart)}
      {estimatedEnd && timed("Estimated end", estimatedEnd)}
      {position && (
        <Stat label="Place in line" value={count(position)} note={`of ${count(waiting)}`} />
      )}
    </dl>
  );
}

export function Explanation({ workload }: { workload: Workload }) {
  const { namespace, name, state, evidence } = workload;
  const served = useStatus()?.muster;
  // The state is in the request, so that a change of it asks again at once.
  const question = { namespace, name, state };
  const { data, refusal } = useFetch<Explained>(served ? "explanation" : null, question, 5);
  const waits = state === "Waiting" || state === "Provisioning";
  // The audit knows of pods and GPUs, and so has the better word on what holds quota.
  const message = (waits ? data?.message || evidence : evidence || data?.message) ?? "";
  const eviction = data?.eviction;

  return (
    <Card title={waits ? "Why it waits" : "How it stands"}>
      <div className="prose">
        <p className="lead">{sentence(message || `It is ${state.toLowerCase()}`)}</p>
        {data?.behind && (
          <p>
            It is behind <PartyLink party={data.behind} />, which must start first.
          </p>
        )}
        {eviction && (
          <p>
            Last evicted {eviction.time && `on ${moment(secondsOf(eviction.time))} `}(
            {eviction.reason})
            {eviction.for ? (
              <>
                {" for "}
                <PartyLink party={eviction.for} />.
              </>
            ) : (
              `. ${sentence(eviction.message)}`
            )}
          </p>
        )}
        {waits && !served && (
          <p className="small">Start estimates and advice need muster as the queue controller.</p>
        )}
        {refusal && <p className="small">No current explanation: {refusal.message}</p>}
      </div>
      {data && (
        <>
          <Estimates explained={data} />
          {(data.restsOn || data.changes.length > 0) && (
            <div className="prose">
              {data.restsOn && <p className="small">{groundsOf(data)}</p>}
              {data.changes.length > 0 && <h3>What would let it in</h3>}
              {data.changes.map((change) => (
                <p key={change.message} className="advice">
                  <Badge tone="plain">{change.who === "User" ? "You" : "Admin"}</Badge>
                  {sentence(change.message)}
                </p>
              ))}
            </div>
          )}
          <Table
            label="Shortfalls"
            columns={shortfallColumns}
            rows={data.shortfalls}
            keyOf={(row) => `${row.flavor} ${row.resource}`}
          />
          <Parties title="Who has what it needs" first={data.holders} more={data.moreHolders} />
          <Parties title="Whom it preempts" first={data.preempts} more={data.morePreempted} />
        </>
      )}
    </Card>
  );
}
