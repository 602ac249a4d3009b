#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "api/config.h"
#include "api/meta.h"

namespace muster::controllers {

// Which objects are part of a queued job, so that only the topmost gets a Workload. The caches feed
// it, and the webhook asks it from another thread.
class Lineage {
 public:
  explicit Lineage(const api::Config& config);

  // Unknown while an owner that decides it is not cached.
  std::optional<bool> covers(const api::ObjectMeta& object) const;
  // A pod can also be part of a job through objects of any kind, if that job wraps others.
  std::optional<bool> coversPod(const api::ObjectMeta& pod) const;

  void noteJob(const api::ObjectMeta& job, bool exists);
  void noteWorkload(const api::ObjectMeta& workload, bool exists);

 private:
  // The controller of an object, if that is a job.
  struct Parent {
    Uid uid;
    // Its own controller queues it.
    bool external = false;
  };
  struct Entry {
    bool queued = false;
    Parent parent;
  };

  Parent parentOf(const api::ObjectMeta& object) const;

  const bool allJobs_;
  // Each as apiVersion/Kind.
  const std::vector<std::string> ownerKinds_;
  const std::vector<std::string> externalKinds_;
  std::vector<std::string> wrapperKinds_;

  mutable std::mutex mutex_;
  std::unordered_map<Uid, Entry> jobs_;
  // The owners and names of the Workloads whose pods may belong to objects of any kind.
  std::unordered_multiset<Uid> wrappers_;
  std::unordered_set<Key> wrapperWorkloads_;
};

}  // namespace muster::controllers
