#include "jobs/kinds/suspended_kind.h"

#include <algorithm>

#include "api/well_known.h"
#include "base/field_path.h"
#include "base/names.h"
#include "base/patch.h"
#include "jobs/placement.h"
#include "jobs/reading.h"
#include "jobs/template_json.h"

namespace muster::jobs {

Job SuspendedKind::read(const Json& object) const {
  Job job{.metadata = api::readMetadata(object), .adapter = this};
  job.suspended = isTrue(atPath(object, description_.suspend));
  job.stopping = job.metadata.annotations.contains(api::annotations::kStopping);
  job.runsElsewhere = runsElsewhere(object);
  job.activeDeadlineSeconds = activeDeadlineOf(at(object, "spec"));
  Roles roles(object);
  addRoles(roles);
  job.podSets = roles.podSets();
  if (!roles.faults.empty()) job.problem = roles.faults.front();
  readState(object, job);
  job.podsReady = job.podsReady && !job.suspended;
  return job;
}

JsonArray SuspendedKind::templates(const Json& object) const {
  Roles roles(object);
  addRoles(roles);
  JsonArray all;
  for (const Role& role : roles.all) all.push_back(workloadTemplate(role.podTemplate));
  return all;
}

std::string SuspendedKind::podSelector(const std::string& name, const Uid& /*uid*/) const {
  if (description_.podLabel.empty() || !isLabelValue(name)) return api::labels::kPodSet;
  return description_.podLabel + "=" + name;
}

std::vector<std::string> SuspendedKind::validate(const Json& object, const Json* /*old*/) const {
  Roles roles(object);
  addRoles(roles);
  roles.podSets();
  if (Json copy = object; ensurePath(copy, description_.suspend) == nullptr) {
    roles.fault(description_.suspend, "lies in a list that is too short");
  }
  return std::move(roles.faults);
}

Patch SuspendedKind::start(const Job& /*job*/, const std::vector<Placement>& placements) const {
  return {.edit = [this, placements](Json& object) {
    settle(object, placements, true);
    suspend(object, false);
  }};
}

// Most operators let the templates change only while the job is suspended.
Patch SuspendedKind::stop(const Job& job, const std::vector<Placement>& originals) const {
  const bool restores = job.suspended && job.stopping;
  return {.edit = [this, originals, restores](Json& object) {
    suspend(object, true);
    Json& annotations = ensure(object, "metadata", "annotations");
    ensure(annotations, api::annotations::kStopping) = "true";
    if (!restores) return;
    annotations.get_object().erase(api::annotations::kStopping);
    settle(object, originals, false);
  }};
}

void SuspendedKind::place(Json& object, const Placing& placing) const {
  for (std::size_t index = 0; index < placing.roles.size(); ++index) {
    const Role& role = placing.roles[index];
    std::string ignored;
    const Json changes =
        templatePatch(api::readPodTemplate(role.podTemplate, ignored), placing.placements[index]);
    Json* stored = members(changes).empty() ? nullptr : ensurePath(object, role.path);
    if (stored == nullptr) continue;
    // The controller would have supplied this one.
    if (stored->is_null()) *stored = role.podTemplate;
    applyMergePatch(*stored, changes);
    dropEmptyPlacement(*stored);
  }
}

Placement SuspendedKind::placementIn(const Json& podTemplate) {
  std::string ignored;
  return placementOf(api::readPodTemplate(podTemplate, ignored));
}

void SuspendedKind::suspend(Json& object, bool value) const {
  if (Json* field = ensurePath(object, description_.suspend)) *field = value;
}

void SuspendedKind::settle(Json& object, const std::vector<Placement>& placements,
                           bool starting) const {
  Roles roles(object);
  addRoles(roles);
  roles.all.resize(std::min(roles.all.size(), placements.size()));
  place(object, {roles.all, placements, starting});
}

}  // namespace muster::jobs
