#pragma once

#include <vector>

#include "capacity/layout.h"

// Which of several groups the administrator would rather see grow.
namespace muster::capacity {

// Sets each model's cost and tier.
void rankModels(const Inventory& inventory, std::vector<Model>& models);

// Whether two groups with templates differ only in where their machines stand.
bool areSimilar(const Layout& layout, GroupId one, GroupId other);

}  // namespace muster::capacity
