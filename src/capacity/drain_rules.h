#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capacity/scale_down.h"

namespace muster::capacity {

struct Block {
  Blocker blocker = Blocker::None;
  std::string reason;
};

// Which pods keep their node, as the disruption budgets are spent.
class DrainRules {
 public:
  // Both must outlive it.
  DrainRules(const Inventory& inventory, const ScaleDownRules& rules);

  // For a pod that a drain would evict.
  std::optional<Block> blockBy(const api::ClusterPod& pod) const;
  void countEviction(const api::ClusterPod& pod);

 private:
  // Indexes into the inventory's budgets.
  std::vector<std::size_t> budgetsOf(const api::ClusterPod& pod) const;

  const Inventory& inventory_;
  const ScaleDownRules& rules_;
  std::vector<int> disruptionsLeft_;
};

}  // namespace muster::capacity
