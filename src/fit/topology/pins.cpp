#include "fit/topology/pins.h"

#include <algorithm>

namespace muster::fit::topology {

Pinboard::Pinboard(const api::TopologyAssignment& assignment, int needed,
                   std::vector<Outage> outages)
    : levels_(assignment.levels), outages_(std::move(outages)) {
  std::int64_t ranks = 0;
  for (api::Domain& domain : api::domainsOf(assignment)) {
    ranks += domain.count;
    const auto [known, added] = slotOf_.try_emplace(domain.values, slots_.size());
    entries_.emplace_back(ranks, known->second);
    if (added) {
      const bool failed = std::ranges::count(outages_, domain.values.back(), &Outage::hostname) > 0;
      slots_.push_back({std::move(domain), 0, failed});
    } else {
      slots_[known->second].domain.count += domain.count;
    }
  }
  spare_ = std::max<std::int64_t>(ranks - needed, 0);
}

bool Pinboard::isPin(const StringMap& nodeSelector) const {
  return std::ranges::all_of(
      levels_, [&](const std::string& level) { return nodeSelector.contains(level); });
}

bool Pinboard::occupy(const StringMap& nodeSelector) {
  std::vector<std::string> values;
  values.reserve(levels_.size());
  for (const std::string& level : levels_) values.emplace_back(lookup(nodeSelector, level));
  const auto found = slotOf_.find(values);
  if (found == slotOf_.end()) return false;
  Slot& slot = slots_[found->second];
  if (slot.taken >= slot.domain.count) return false;
  ++slot.taken;
  return true;
}

Pinboard::Slot* Pinboard::slotOfRank(std::optional<std::int64_t> rank) {
  if (!rank || *rank < 0) return nullptr;
  const auto entry =
      std::ranges::upper_bound(entries_, *rank, {}, [](const auto& each) { return each.first; });
  return entry == entries_.end() ? nullptr : &slots_[entry->second];
}

std::optional<StringMap> Pinboard::take(Slot& slot) const {
  if (slot.failed || slot.taken >= slot.domain.count) return std::nullopt;
  ++slot.taken;
  StringMap selector;
  for (std::size_t level = 0; level < levels_.size(); ++level) {
    selector[levels_[level]] = slot.domain.values[level];
  }
  return selector;
}

std::vector<std::optional<StringMap>> Pinboard::assign(
    std::span<const std::optional<std::int64_t>> ranks) {
  std::vector<std::optional<StringMap>> pins(ranks.size());
  std::vector<std::size_t> unranked;
  const bool awaitsRepair = !losses(true).empty();
  for (std::size_t pod = 0; pod < ranks.size(); ++pod) {
    Slot* own = slotOfRank(ranks[pod]);
    if (own != nullptr) pins[pod] = take(*own);
    if (!pins[pod] && !(own != nullptr && own->failed && awaitsRepair)) unranked.push_back(pod);
  }
  auto slot = slots_.begin();
  for (const std::size_t pod : unranked) {
    for (; slot != slots_.end(); ++slot) {
      pins[pod] = take(*slot);
      if (pins[pod]) break;
    }
  }
  return pins;
}

std::vector<Outage> Pinboard::losses(bool podsWait) const {
  std::vector<Outage> lost;
  std::int64_t places = 0;
  for (Outage outage : outages_) {
    if (outage.kind == Outage::Kind::Barred && !podsWait) continue;
    const auto slot = std::ranges::find(slots_, outage.hostname,
                                        [](const Slot& each) { return each.domain.values.back(); });
    // The pods of a deleted node linger until they are collected.
    if (outage.kind != Outage::Kind::Gone && slot != slots_.end()) outage.pods -= slot->taken;
    if (outage.pods <= 0) continue;
    places += outage.pods;
    lost.push_back(std::move(outage));
  }
  if (places <= spare_) lost.clear();
  return lost;
}

}  // namespace muster::fit::topology
