#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/terminal.h"
#include "insight/audit/report.h"

// The tables of `muster list`, from an audit's report.
namespace muster::cli {

// Empty members let everything pass.
struct ListFilter {
  std::vector<std::string> names;
  std::string queue;
  std::string clusterQueue;
  std::vector<std::string> states;
  std::string node;
  bool onlyGpus = false;
  // Also what has finished.
  bool all = false;
};

struct ListSource {
  const insight::Report& report;
  const insight::Evidence& evidence;
  ListFilter filter;
  bool withNamespace = false;
  bool wide = false;
  // By Workload: its place in its ClusterQueue from 1, and when it should start.
  std::map<Key, std::int64_t> positions;
  std::map<Key, std::string> starts;
};

struct Listing {
  // The first holds the headings.
  std::vector<Row> rows;
  JsonArray items;
};

Listing listQueues(const ListSource& source);
// Those that hold quota first, then those that wait, each queue's in their order.
Listing listWorkloads(const ListSource& source);
Listing listPods(const ListSource& source);

// The queue that holds its quota, or else the one that it waits in, as far as is known.
std::string clusterQueueOf(const insight::WorkloadRecord& workload,
                           const insight::Evidence& evidence);
// Stopped or Draining by its own policy or its ClusterQueue's, else Active or why it is not.
std::string queueState(const Key& key, const insight::Evidence& evidence);
Ink inkOfState(std::string_view state);

}  // namespace muster::cli
