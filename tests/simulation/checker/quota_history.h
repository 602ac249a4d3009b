#pragma once

#include "tests/simulation/checker/quota_tree.h"
#include "tests/simulation/faults/watches.h"

namespace muster::simulation {

// Every version of each ClusterQueue's and Cohort's spec, since a process acts on what it was told.
class QuotaHistory {
 public:
  void record(const Change& change);

  // Whether `test` holds for any tree that the process could have known since `moment`.
  bool anyTree(const Watches& told, Time moment, const std::function<bool(QuotaTree&)>& test) const;
  // Whether the process knew every edit by `moment`.
  bool allKnown(const Watches& told, Time moment) const;
  Revision lastEdit() const { return lastEdit_; }

 private:
  struct Versions {
    api::Resource resource;
    // Null while the object does not exist.
    std::map<Revision, ObjectPtr> since{{0, nullptr}};
  };
  using Choices = std::vector<std::vector<ObjectPtr>>;

  Choices choices(const Watches& told, Time moment) const;

  std::map<std::string, Versions> objects_;
  Revision lastEdit_ = 0;
};

}  // namespace muster::simulation
