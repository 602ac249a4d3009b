#pragma once

#include "dashboard/journal.h"
#include "dashboard/picture.h"
#include "insight/audit/report.h"

// Turns a picture and its audit into the tables that the page keeps. web/src/data/rows.ts describes
// each row. Times are seconds since 1970.
namespace muster::dashboard {

// workloads, workloadLoads, unqueuedPods, sickNodes, workers and totals.
void putAudit(const Picture& picture, const insight::Report& report, Journal& journal);
// clusterQueues, cohorts and localQueues.
void putQueues(const Picture& picture, const gpu::Accelerators& accelerators, Journal& journal);
// nodes, nodeLoads, machines and gangs.
void putNodes(const Picture& picture, const insight::Report& report, Journal& journal);

Json podsJson(const insight::Verdict& verdict, const Picture& picture);
// The names of its pods that have a node.
std::vector<std::string> boundPodsOf(const insight::Verdict& verdict);

inline std::int64_t secondsOf(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace muster::dashboard
