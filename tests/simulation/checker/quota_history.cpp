#include "tests/simulation/checker/quota_history.h"

#include <algorithm>

namespace muster::simulation {
namespace {

bool anyCombination(const std::vector<std::vector<ObjectPtr>>& choices,
                    std::vector<ObjectPtr>& chosen, const std::function<bool(QuotaTree&)>& test) {
  if (chosen.size() == choices.size()) {
    QuotaTree tree(chosen);
    return test(tree);
  }
  for (const ObjectPtr& version : choices[chosen.size()]) {
    chosen.push_back(version);
    if (anyCombination(choices, chosen, test)) return true;
    chosen.pop_back();
  }
  return false;
}

}  // namespace

void QuotaHistory::record(const Change& change) {
  const Object& object = *change.after;
  if (!object.is(api::kClusterQueues) && !object.is(api::kCohorts)) return;
  if (change.before && !change.removed && change.before->spec() == object.spec()) return;
  Versions& versions = objects_[object.meta.key.name];
  versions.resource = object.resource;
  versions.since[object.revision] = change.removed ? nullptr : change.after;
  lastEdit_ = object.revision;
}

QuotaHistory::Choices QuotaHistory::choices(const Watches& told, Time moment) const {
  Choices all;
  for (const auto& [name, versions] : objects_) {
    const Revision known = told.toldOf(versions.resource, moment).value_or(0);
    std::vector<ObjectPtr>& possible = all.emplace_back();
    for (auto version = versions.since.rbegin(); version != versions.since.rend(); ++version) {
      possible.push_back(version->second);
      if (version->first <= known) break;
    }
  }
  return all;
}

bool QuotaHistory::anyTree(const Watches& told, Time moment,
                           const std::function<bool(QuotaTree&)>& test) const {
  std::vector<ObjectPtr> chosen;
  return anyCombination(choices(told, moment), chosen, test);
}

bool QuotaHistory::allKnown(const Watches& told, Time moment) const {
  const Choices all = choices(told, moment);
  return std::all_of(all.begin(), all.end(), [](const auto& one) { return one.size() == 1; });
}

}  // namespace muster::simulation
