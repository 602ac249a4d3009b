// The cohort tree, and who borrows from whom in it.
import type { ClusterQueue, Cohort } from "./rows";

export interface Flow {
  /** These two cover the whole subtree. */
  nominal: number;
  used: number;
  borrowed: number;
  lent: number;
}

export interface Branch extends Flow {
  name: string;
  depth: number;
  waiting: number;
  /** Absent for a cohort that is only named. */
  member?: Cohort;
  queue?: ClusterQueue;
  children: Branch[];
}

function grow(queues: ClusterQueue[], cohorts: Cohort[]): Branch[] {
  const blank = (name: string) => {
    const flow = { nominal: 0, used: 0, borrowed: 0, lent: 0 };
    return { name, depth: 0, waiting: 0, ...flow, children: [] };
  };
  const byName = new Map<string, Branch>(
    cohorts.map((member) => [member.name, { ...blank(member.name), member }]),
  );
  for (const { parent } of [...queues, ...cohorts]) {
    if (parent && !byName.has(parent)) byName.set(parent, blank(parent));
  }
  const leaves = queues.map((queue): Branch => ({ ...blank(queue.name), member: queue, queue }));
  const parentOf = (branch?: Branch) => byName.get(branch?.member?.parent ?? "");
  const inCycle = (branch: Branch) => {
    let above = parentOf(branch);
    for (let left = byName.size; above && above !== branch && left > 0; left--)
      above = parentOf(above);
    return above === branch;
  };
  const byTitle = (a: Branch, b: Branch) => a.name.localeCompare(b.name);
  const roots: Branch[] = [];
  for (const branch of [...[...byName.values()].sort(byTitle), ...leaves.sort(byTitle)])
    ((inCycle(branch) ? undefined : parentOf(branch)?.children) ?? roots).push(branch);
  return roots;
}

interface Balance {
  nominal: number;
  used: number;
  borrowed: number;
  offered: number;
  /** Passes down how much of the offer is taken. */
  lend: (amount: number) => void;
}

// Borrowers draw on a pool, so what they take is put down to the lenders in proportion.
function balance(branch: Branch, resource: string, flavor: string): Balance {
  const own = branch.member?.quotas.find((q) => q.resource === resource && q.flavor === flavor);
  const below = branch.children.map((child) => balance(child, resource, flavor));
  const sum = (field: Exclude<keyof Balance, "lend">, first = 0) =>
    below.reduce((total, each) => total + each[field], first);
  const supply = sum("offered", own?.nominal);
  const demand = sum("borrowed", own?.reserved);
  const result: Balance = {
    nominal: sum("nominal", own?.nominal),
    used: sum("used", own?.reserved),
    borrowed: Math.max(0, demand - supply),
    offered: Math.min(own?.lendingLimit ?? Infinity, Math.max(0, supply - demand)),
    lend(amount) {
      branch.lent += amount;
      const taken = supply > 0 ? Math.min(1, (demand + amount) / supply) : 0;
      for (const each of below) each.lend(each.offered * taken);
    },
  };
  branch.nominal += result.nominal;
  branch.used += result.used;
  branch.borrowed += result.borrowed;
  return result;
}

/** The tree from top to bottom, with one resource summed over some of its flavors. */
export function cohortTree(
  queues: ClusterQueue[],
  cohorts: Cohort[],
  resource: string,
  flavors: string[],
) {
  const lines: Branch[] = [];
  const visit = (branch: Branch, depth: number): number => {
    lines.push(branch);
    branch.depth = depth;
    branch.waiting = branch.queue?.waiting ?? 0;
    for (const child of branch.children) branch.waiting += visit(child, depth + 1);
    return branch.waiting;
  };
  for (const root of grow(queues, cohorts)) {
    for (const flavor of flavors) balance(root, resource, flavor).lend(0);
    visit(root, 0);
  }
  return lines;
}
