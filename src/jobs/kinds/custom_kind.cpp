#include <algorithm>
#include <list>

#include "base/field_path.h"
#include "jobs/kinds/kinds.h"
#include "jobs/kinds/suspended_kind.h"
#include "jobs/naming.h"
#include "jobs/reading.h"

namespace muster::jobs {
namespace {

class CustomKind final : public SuspendedKind {
 public:
  explicit CustomKind(const api::JobKindSetting& given)
      : SuspendedKind({given.group + "/" + lowerCase(given.kind),
                       {given.group, given.version, given.kind,
                        given.plural.empty() ? lowerCase(given.kind) + "s" : given.plural, true},
                       given.suspend}),
        setting(given) {}

  bool wrapsOthers() const override { return true; }

  const api::JobKindSetting setting;

 private:
  void addRoles(Roles& roles) const override {
    for (const api::PodSetSetting& podSet : setting.podSets) {
      if (atPath(roles.object, podSet.podTemplate).is_null()) continue;
      roles.add(podSet.name, podSet.count.empty() ? 1 : roles.count(podSet.count),
                podSet.podTemplate);
    }
    if (roles.all.empty()) roles.fault(setting.podSets.front().podTemplate, "is required");
  }

  void readState(const Json& object, Job& job) const override {
    const Json& status = at(object, "status");
    // Nothing says that its pods are gone, so they are looked for.
    job.reportsPods = true;
    job.podsReady = setting.readyCondition.empty() ||
                    holdingCondition(status, setting.readyCondition) != nullptr;
    for (const std::string& type : setting.succeededConditions) {
      if (!job.ending) job.ending = endingOf(status, type, "");
    }
    for (const std::string& type : setting.failedConditions) {
      if (!job.ending) job.ending = endingOf(status, "", type);
    }
  }
};

}  // namespace

const Adapter& customKind(const api::JobKindSetting& setting) {
  thread_local std::list<CustomKind> known;
  const auto found = std::ranges::find(known, setting, &CustomKind::setting);
  return found != known.end() ? *found : known.emplace_back(setting);
}

}  // namespace muster::jobs
