#pragma once

#include <unordered_map>

#include "controllers/cluster.h"
#include "insight/audit/evidence.h"

namespace muster::controllers {

// Tells an audit of the jobs and parents that muster caches anyway.
class OwnerBook {
 public:
  explicit OwnerBook(const Cluster& cluster) : cluster_(cluster) {}

  // Adds the owners of the evidence's Workloads and pods, and theirs in turn.
  void addTo(insight::Evidence& evidence);

 private:
  const Cluster& cluster_;
  // The caches do not say when a Job's pod last failed, so that is when an audit first saw it.
  std::unordered_map<Uid, insight::OwnerRecord> failing_;
};

}  // namespace muster::controllers
