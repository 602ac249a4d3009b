#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "insight/audit/verdict.h"

namespace muster::insight {

// Sums over Workloads.
struct Tally {
  Devices held;
  Devices running;
  Devices busy;
  Devices stray;
  Devices idle;
  Devices evictedHolding;
  Devices waiting;
  int waitingWorkloads = 0;

  void count(const Verdict& verdict);
};

struct QueueReport {
  // One resource in one flavor.
  struct Line {
    // The sum over its Workloads.
    std::int64_t held = 0;
    // What the LocalQueue's status says.
    std::optional<std::int64_t> reserved;
    std::optional<std::int64_t> used;
    // The ClusterQueue's nominal quota, and what all its LocalQueues reserve.
    std::optional<std::int64_t> quota;
    std::optional<std::int64_t> clusterReserved;
  };

  std::string clusterQueue;
  Tally tally;
  // By flavor, then resource.
  std::map<std::pair<std::string, std::string>, Line> lines;
};

// A pod that takes devices and holds no quota.
struct UnqueuedPod {
  const PodRecord* pod = nullptr;
  Devices requested;
  Devices running;
  std::optional<Devices> busy;
  std::string evidence;
};

struct SickNode {
  std::string name;
  // What it has and cannot offer.
  Devices lost;
  std::string evidence;
};

// One of MultiKueue's workers, and what has been sent there.
struct WorkerReport {
  // Absent if that is not known.
  std::optional<bool> connected;
  std::string evidence;
  int workloads = 0;
  Devices held;
};

// For one resource. What could not be read is absent.
struct Total {
  std::optional<std::int64_t> allocatable;
  std::optional<std::int64_t> quota;
  std::int64_t held = 0;
  // Both include pods outside any queue.
  std::optional<std::int64_t> running;
  std::optional<std::int64_t> busy;
  std::int64_t waiting = 0;
};

// It points into the evidence.
struct Report {
  // Worst first, then oldest first.
  std::vector<Verdict> workloads;
  std::map<Key, QueueReport> queues;
  std::vector<UnqueuedPod> unqueuedPods;
  std::vector<SickNode> sickNodes;
  std::map<std::string, WorkerReport> workers;
  std::map<std::string, Total> totals;
  Tally tally;
};

Report audit(const Evidence& evidence, const gpu::Accelerators& accelerators,
             const Tolerances& tolerances);

}  // namespace muster::insight
