// The tables that src/dashboard/rows.h fills. Times are seconds since 1970.

/** Counts by resource name. Different names are never added together. */
export type Devices = Record<string, number>;

/** Worst first. */
export const states = [
  "Stray",
  "EvictedHolding",
  "Idle",
  "Partial",
  "Evicting",
  "Starting",
  "Provisioning",
  "Running",
  "Remote",
  "Waiting",
  "Inactive",
  "Finished",
] as const;
export type State = (typeof states)[number];
export const wasteStates: readonly State[] = ["Stray", "EvictedHolding", "Idle"];

export interface Named {
  namespace: string;
  name: string;
}

export interface Workload extends Named {
  /** KIND/NAME, or empty. */
  owner: string;
  queue: string;
  clusterQueue: string;
  state: State;
  /** The state is what its conditions suggest, since its pods could not be read. */
  unjudged?: boolean;
  since: number;
  created: number;
  priority: number;
  evidence: string;
  requested: Devices;
  held?: Devices;
  running?: Devices;
  busy?: Devices;
}

export interface Total {
  healthy: number | null;
  quota: number | null;
  held: number;
  running: number | null;
  busy: number | null;
  waiting: number;
}

export interface UnqueuedPod extends Named {
  status: string;
  node: string;
  created: number;
  evidence: string;
  requested: Devices;
}

export interface SickNode {
  name: string;
  lost: Devices;
  evidence: string;
}

/** A cluster to which MultiKueue sends jobs. */
export interface Worker {
  name: string;
  /** Null if that is not known. */
  connected: boolean | null;
  workloads: number;
  held: Devices;
  evidence: string;
}

export interface Quota {
  flavor: string;
  resource: string;
  accelerator: boolean;
  nominal: number;
  borrowingLimit: number | null;
  lendingLimit: number | null;
  reserved: number;
}

export interface Cohort {
  name: string;
  parent: string;
  quotas: Quota[];
  weight: number;
  /** Null without fair sharing. */
  share: number | null;
}

export interface Activity {
  stopped: boolean;
  /** Why it is not active, or empty. */
  trouble: string;
  waiting: number;
  admitted: number;
}

export interface ClusterQueue extends Cohort, Activity {
  strict: boolean;
}

export interface LocalQueue extends Named, Activity {
  clusterQueue: string;
}

export interface Gpu {
  /** Into the node's pods. */
  pod?: number;
  /** A pod that the viewer cannot see may hold it. */
  unseen?: boolean;
  /** The exporter's number for it. */
  index?: string;
  fault?: string;
}

export interface Node {
  name: string;
  block: string;
  rack: string;
  model: string;
  ready: boolean;
  cordoned: boolean;
  gpus: Gpu[];
  pods: (Named & { workload: string })[];
}

/** One that has no node yet. */
export interface Machine {
  name: string;
  group: string;
  created: number;
  failure: string;
}

/** An open ProvisioningRequest. A place has no node while its machine boots. */
export interface Gang extends Named {
  workload: string;
  created: number;
  message: string;
  places: { node: string; group: string }[];
}

export interface Source {
  standing: "loading" | "live" | "failing" | "forbidden" | "absent";
  message: string;
}

export interface Status {
  /** By the plural of each kind that is watched. */
  sources: Record<string, Source>;
  prometheusFailure: string;
  /** Whether muster's own API is there, as it is not under Kueue. */
  muster: boolean;
}

export interface Rows {
  status: Status;
  totals: Total;
  workloads: Workload;
  workloadLoads: number;
  unqueuedPods: UnqueuedPod;
  sickNodes: SickNode;
  workers: Worker;
  clusterQueues: ClusterQueue;
  cohorts: Cohort;
  localQueues: LocalQueue;
  nodes: Node;
  nodeLoads: (number | null)[];
  machines: Machine;
  gangs: Gang;
}

export function idOf({ namespace, name }: Named) {
  return `${namespace}/${name}`;
}

/** People know a Workload by its job. */
export function titleOf(workload: { owner: string; name: string }) {
  return workload.owner.split("/")[1] ?? workload.name;
}

const ranks = new Map(states.map((state, rank) => [state, rank]));

export function worstFirst(a: Workload, b: Workload) {
  const worse = (ranks.get(a.state) ?? 0) - (ranks.get(b.state) ?? 0);
  return worse || a.since - b.since || (a.name < b.name ? -1 : 1);
}

export function sumDevices(all: (Devices | undefined)[]) {
  const sum = new Map<string, number>();
  for (const devices of all) {
    for (const [resource, count] of Object.entries(devices ?? {}))
      sum.set(resource, (sum.get(resource) ?? 0) + count);
  }
  return Object.fromEntries(sum);
}
