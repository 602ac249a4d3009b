#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/server/object.h"

namespace muster::simulation {

// A flavor and a resource.
using Slot = std::pair<std::string, std::string>;
// In thousandths.
using Amounts = std::map<Slot, std::int64_t>;

struct Charge {
  std::string queue;
  Amounts amounts;
};

std::int64_t millisIn(const Json& quantity);

// The rules of borrowing and lending, worked out from the definitions each time and with none of
// the engine's code. Queues and cohorts must not share a name.
class QuotaTree {
 public:
  // ClusterQueues and Cohorts. Nulls are skipped.
  explicit QuotaTree(const std::vector<ObjectPtr>& objects);

  void add(const Charge& charge);
  // Whether it passes no limit that it draws on.
  bool fits(const Charge& charge) const { return fits(charge, false); }
  // The same, but while the tree is over its quota, a node need not even admit what it keeps for
  // itself.
  bool mustFit(const Charge& charge) const { return fits(charge, true); }
  bool fitsNominalQuota(const Charge& charge) const;
  std::int64_t usage(const std::string& name, const Slot& slot) const;
  std::vector<Slot> slotsOf(const std::string& name) const;
  // Empty under a cycle.
  std::string rootOf(const std::string& name) const;

 private:
  struct Limits {
    std::int64_t nominal = 0;
    std::optional<std::int64_t> borrowing;
    std::optional<std::int64_t> lending;
  };
  struct Node {
    std::string parent;
    std::vector<std::string> children;
    std::map<Slot, Limits> limits;
    Amounts charged;
  };

  Limits limitsOf(const std::string& name, const Slot& slot) const;
  std::int64_t quota(const std::string& name, const Slot& slot) const;
  std::int64_t kept(const std::string& name, const Slot& slot) const;
  std::int64_t available(const std::string& name, const Slot& slot, bool sharesDebt) const;
  bool fits(const Charge& charge, bool sharesDebt) const;

  std::map<std::string, Node> nodes_;
};

}  // namespace muster::simulation
