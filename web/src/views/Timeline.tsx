// A Workload's past, from its conditions, which last, and its events, which expire.
import { useFetch } from "../data/cluster";
import type { Workload } from "../data/rows";
import { capital, secondsOf } from "../ui/format";
import { Age, Card } from "../ui/parts";
import { Awaited, type Tone } from "../ui/states";

interface Stored {
  metadata: { uid: string; creationTimestamp: string };
  status?: {
    conditions?: { type: string; status: string; message?: string; lastTransitionTime: string }[];
    admissionChecks?: {
      name: string;
      state: string;
      message: string;
      lastTransitionTime: string;
    }[];
  };
}

interface Event {
  metadata: { creationTimestamp: string };
  involvedObject: { uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

interface Entry {
  time: number;
  name: string;
  message?: string;
}

/** In the order in which they follow each other within one second. */
const steps = new Map<string, [title: string, tone: Tone]>([
  ["Created", ["Created", "plain"]],
  ["Pending", ["Waiting", "info"]],
  ["QuotaReserved", ["Quota reserved", "info"]],
  ["Admitted", ["Admitted", "good"]],
  ["PodsReady", ["Pods ready", "good"]],
  ["Preempted", ["Preempted", "warn"]],
  ["Evicted", ["Evicted", "warn"]],
  ["Requeued", ["Requeued", "info"]],
  ["Finished", ["Finished", "plain"]],
]);
const order = [...steps.keys()];

function entriesOf({ metadata, status }: Stored, events: Event[]): Entry[] {
  const lasting: Entry[] = [{ time: secondsOf(metadata.creationTimestamp), name: "Created" }];
  for (const { type, status: truth, message, lastTransitionTime } of status?.conditions ?? []) {
    const name = truth === "True" ? type : type === "QuotaReserved" ? "Pending" : undefined;
    if (name) lasting.push({ time: secondsOf(lastTransitionTime), name, message });
  }
  for (const { name, state, message, lastTransitionTime } of status?.admissionChecks ?? [])
    lasting.push({ time: secondsOf(lastTransitionTime), name: `Check ${name}: ${state}`, message });
  const told = (entry: Entry) =>
    lasting.some(
      ({ name, time, message }) =>
        name === entry.name && (Math.abs(time - entry.time) < 5 || message === entry.message),
    );
  const passing = events
    .filter((event) => event.involvedObject.uid === metadata.uid)
    .map((event) => ({
      time: secondsOf(event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp),
      name: event.reason ?? "Event",
      message: event.message,
    }))
    .filter((entry) => !told(entry));
  const rank = ({ name }: Entry) => (order.includes(name) ? order.indexOf(name) : order.length);
  return [...lasting, ...passing].sort(
    (a, b) => Math.floor(b.time) - Math.floor(a.time) || rank(b) - rank(a),
  );
}

export function Timeline({ workload: { namespace, name } }: { workload: Workload }) {
  const stored = useFetch<Stored>("workload", { namespace, name }, 3);
  const events = useFetch<{ items: Event[] }>("events", { namespace, name }, 15);
  return (
    <Card title="Timeline" hint={events.refusal && "without events, which cannot be read"}>
      <Awaited fetched={stored} what="this Workload">
        {(object) => (
          <ol className="timeline">
            {entriesOf(object, events.data?.items ?? []).map((entry, index) => {
              const [title, tone] = steps.get(entry.name) ?? [entry.name, "plain"];
              return (
                <li key={index} className={tone}>
                  <strong>{title}</strong>
                  <span className="muted">
                    <Age time={entry.time} /> ago
                  </span>
                  {entry.message && <p>{capital(entry.message)}</p>}
                </li>
              );
            })}
          </ol>
        )}
      </Awaited>
    </Card>
  );
}
