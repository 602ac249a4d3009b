// The columns from which each list of Workloads takes its own.
import { useCluster } from "../data/cluster";
import { states, titleOf, type Devices, type Workload } from "../data/rows";
import { describe, goDuration } from "../ui/format";
import { Age, Clipped, Reason, StateBadge, WorkloadLink } from "../ui/parts";
import type { Column } from "../ui/Table";

function largest(devices: Devices | undefined) {
  return Math.max(0, ...Object.values(devices ?? {}));
}

/** The audit looks back only one window, so of an idle Workload it knows no more. */
export function TimeInState({ workload }: { workload: Workload }) {
  const { idleWindow } = useCluster().session;
  return workload.state === "Idle" ? `≥ ${goDuration(idleWindow)}` : <Age time={workload.since} />;
}

export const columns = {
  name: { title: "Name", cell: (row) => <WorkloadLink workload={row} />, order: titleOf },
  namespace: {
    title: "Namespace",
    width: 112,
    cell: (row) => <Clipped text={row.namespace} />,
    order: (row) => row.namespace,
  },
  queue: {
    title: "Queue",
    width: 104,
    cell: (row) => <Clipped text={row.queue} />,
    order: (row) => row.queue,
  },
  state: {
    title: "State",
    width: 124,
    cell: (row) => <StateBadge state={row.state} />,
    order: (row) => states.indexOf(row.state),
  },
  requested: {
    title: "Asks for",
    width: 100,
    numeric: true,
    cell: (row) => describe(row.requested),
    order: (row) => largest(row.requested),
  },
  held: {
    title: "Holds",
    width: 88,
    numeric: true,
    cell: (row) => describe(row.held),
    order: (row) => largest(row.held),
  },
  priority: {
    title: "Priority",
    width: 80,
    numeric: true,
    cell: (row) => row.priority,
    order: (row) => row.priority,
  },
  since: {
    title: "For",
    hint: "How long it has been in this state",
    width: 76,
    numeric: true,
    cell: (row) => <TimeInState workload={row} />,
    order: (row) => -row.since,
  },
  evidence: { title: "Why", cell: (row) => <Reason text={row.evidence} /> },
} satisfies Record<string, Column<Workload>>;
