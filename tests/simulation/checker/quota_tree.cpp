#include "tests/simulation/checker/quota_tree.h"

#include <algorithm>

#include "base/quantity.h"

namespace muster::simulation {
namespace {

std::optional<std::int64_t> limitIn(const Json& quantity) {
  if (quantity.is_null()) return std::nullopt;
  return millisIn(quantity);
}

std::int64_t excess(std::int64_t amount, std::int64_t over) {
  return std::max<std::int64_t>(0, amount - over);
}

}  // namespace

std::int64_t millisIn(const Json& quantity) {
  return quantity.is_null() ? 0 : Quantity::fromJson(quantity)->milliValue();
}

QuotaTree::QuotaTree(const std::vector<ObjectPtr>& objects) {
  for (const ObjectPtr& object : objects) {
    if (!object) continue;
    Node& node = nodes_[object->meta.key.name];
    node.parent = asText(object->spec(object->is(api::kCohorts) ? "parentName" : "cohortName"));
    if (!node.parent.empty()) nodes_[node.parent].children.push_back(object->meta.key.name);
    for (const Json& group : items(object->spec("resourceGroups"))) {
      for (const Json& flavor : items(at(group, "flavors"))) {
        for (const Json& resource : items(at(flavor, "resources"))) {
          node.limits[Slot(asText(at(flavor, "name")), asText(at(resource, "name")))] = {
              millisIn(at(resource, "nominalQuota")), limitIn(at(resource, "borrowingLimit")),
              limitIn(at(resource, "lendingLimit"))};
        }
      }
    }
  }
}

void QuotaTree::add(const Charge& charge) {
  for (const auto& [slot, amount] : charge.amounts) nodes_[charge.queue].charged[slot] += amount;
}

bool QuotaTree::fits(const Charge& charge, bool sharesDebt) const {
  if (rootOf(charge.queue).empty()) return false;
  return std::all_of(charge.amounts.begin(), charge.amounts.end(), [&](const auto& entry) {
    return entry.second == 0 || (nodes_.at(charge.queue).limits.contains(entry.first) &&
                                 entry.second <= available(charge.queue, entry.first, sharesDebt));
  });
}

bool QuotaTree::fitsNominalQuota(const Charge& charge) const {
  return std::all_of(charge.amounts.begin(), charge.amounts.end(), [&](const auto& entry) {
    const auto& [slot, amount] = entry;
    return usage(charge.queue, slot) + amount <= limitsOf(charge.queue, slot).nominal;
  });
}

std::vector<Slot> QuotaTree::slotsOf(const std::string& name) const {
  std::vector<Slot> slots;
  for (const auto& [slot, limits] : nodes_.at(name).limits) slots.push_back(slot);
  return slots;
}

std::string QuotaTree::rootOf(const std::string& name) const {
  auto node = nodes_.find(name);
  for (std::size_t steps = 0; node != nodes_.end() && steps < nodes_.size(); ++steps) {
    if (node->second.parent.empty()) return node->first;
    node = nodes_.find(node->second.parent);
  }
  return "";
}

QuotaTree::Limits QuotaTree::limitsOf(const std::string& name, const Slot& slot) const {
  const auto& limits = nodes_.at(name).limits;
  const auto found = limits.find(slot);
  return found == limits.end() ? Limits() : found->second;
}

// A node's own quota, and what its children lend.
std::int64_t QuotaTree::quota(const std::string& name, const Slot& slot) const {
  std::int64_t total = limitsOf(name, slot).nominal;
  for (const auto& child : nodes_.at(name).children)
    total += quota(child, slot) - kept(child, slot);
  return total;
}

// What a node does not lend.
std::int64_t QuotaTree::kept(const std::string& name, const Slot& slot) const {
  const auto lending = limitsOf(name, slot).lending;
  return lending ? excess(quota(name, slot), *lending) : 0;
}

std::int64_t QuotaTree::usage(const std::string& name, const Slot& slot) const {
  const Node& node = nodes_.at(name);
  const auto charged = node.charged.find(slot);
  std::int64_t total = charged == node.charged.end() ? 0 : charged->second;
  for (const auto& child : node.children) total += excess(usage(child, slot), kept(child, slot));
  return total;
}

std::int64_t QuotaTree::available(const std::string& name, const Slot& slot,
                                  bool sharesDebt) const {
  const std::string& parent = nodes_.at(name).parent;
  const std::int64_t used = usage(name, slot);
  if (parent.empty()) return quota(name, slot) - used;
  const std::int64_t own = kept(name, slot);
  std::int64_t shared = available(parent, slot, sharesDebt);
  if (const auto borrowing = limitsOf(name, slot).borrowing) {
    shared = std::min(shared, quota(name, slot) - own - excess(used, own) + *borrowing);
  }
  return excess(own, used) + (sharesDebt ? shared : excess(shared, 0));
}

}  // namespace muster::simulation
