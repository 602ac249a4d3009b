#include <fmt/core.h>

#include <algorithm>

#include "api/topology_rules.h"
#include "api/validation/checker.h"
#include "api/well_known.h"
#include "base/names.h"

namespace muster::api::validation {
namespace {

constexpr const char* kNoSuchPodSet = "must name one of spec.podSets";
constexpr const char* kFixedWhileReserved = "cannot be changed while quota is reserved";

template <class T>
const T* findByName(const std::vector<T>& list, std::string_view name) {
  const auto found = std::ranges::find(list, name, &T::name);
  return found == list.end() ? nullptr : &*found;
}

bool holdsQuota(const Workload& workload) {
  return isConditionTrue(workload.status.conditions, conditions::kQuotaReserved);
}

bool isElastic(const Workload& workload) {
  return lookup(workload.metadata.annotations, annotations::kElasticJob) == "true";
}

void checkRequirements(const ResourceRequirements& resources, const Place& place) {
  for (const auto& [part, list] :
       {std::pair("requests", &resources.requests), {"limits", &resources.limits}}) {
    for (const auto& [name, amount] : *list) {
      const Place entry = place.member(part).key(name);
      entry.require(name != "pods", "cannot be requested; each pod counts as one by itself");
      entry.require(amount.sign() >= 0, "must not be negative");
    }
  }
}

void checkTemplate(const PodTemplate& podTemplate, const Place& place) {
  if (!podTemplate.shape) {
    place.refuse("is required");
    return;
  }
  checkLabels(podTemplate.labels, place.member("metadata.labels"));
  checkAnnotations(podTemplate.annotations, place.member("metadata.annotations"));
  const auto checkContainer = [](const ContainerShape& container, const Place& item) {
    checkRequirements(container.resources, item.member("resources"));
  };
  const PodShape& shape = *podTemplate.shape;
  checkEach(shape.containers, place.member("spec.containers"), checkContainer);
  checkEach(shape.initContainers, place.member("spec.initContainers"), checkContainer);
  checkRequirements(shape.resources, place.member("spec.resources"));
  for (const auto& [name, amount] : shape.overhead) {
    place.member("spec.overhead").key(name).require(amount.sign() >= 0, "must not be negative");
  }
}

void checkWorkloadSpec(const Workload& workload, const Place& spec) {
  int partial = 0;
  checkEach(workload.spec.podSets, spec.member("podSets"),
            [&](const PodSet& podSet, const Place& place) {
              checkTemplate(podSet.podTemplate, place.member("template"));
              for (const TopologyFault& fault : topologyFaultsOf(podSet, workload.spec.podSets)) {
                place.member("topologyRequest").member(fault.field).refuse(fault.reason);
              }
              if (!podSet.minCount) return;
              const Place minCount = place.member("minCount");
              minCount.require(*podSet.minCount <= podSet.count, "must not exceed count");
              minCount.require(++partial == 1, "can be set on one pod set only");
              minCount.require(!isElastic(workload), "cannot be set on an elastic job");
            });
  const auto& ref = workload.spec.priorityClassRef;
  if (!ref) return;
  spec.member("priority")
      .require(workload.spec.priority.has_value(), "is required with a priority class");
  spec.member("priorityClassRef")
      .require(*ref == PriorityClassRef::forWorkloads(ref->name) ||
                   *ref == PriorityClassRef::forPods(ref->name),
               "must be a WorkloadPriorityClass of kueue.x-k8s.io or a PriorityClass of "
               "scheduling.k8s.io");
}

void checkAssignment(const PodSetAssignment& assignment, const WorkloadSpec& spec,
                     const Place& place) {
  place.member("name").require(findByName(spec.podSets, assignment.name) != nullptr, kNoSuchPodSet);
  const std::int32_t count = assignment.count.value_or(0);
  for (const auto& [name, amount] : assignment.resourceUsage) {
    const Place usage = place.member("resourceUsage").key(name);
    const std::int64_t units = name == "cpu" ? amount.milliValue() : amount.wholeValue();
    usage.require(units >= 0, "must not be negative");
    if (count > 0 && units % count != 0) {
      usage.refuse(fmt::format("must divide evenly among the {} pods", count));
    }
  }
  if (assignment.topologyAssignment) {
    check(*assignment.topologyAssignment, place.member("topologyAssignment"));
  }
}

void checkAdmission(const Workload& workload, const Place& place) {
  const auto& admission = workload.status.admission;
  if (!admission) {
    place.require(!holdsQuota(workload), "is required while QuotaReserved is True");
    return;
  }
  if (!holdsQuota(workload)) return;
  const Place assignments = place.member("podSetAssignments");
  assignments.require(admission->podSetAssignments.size() == workload.spec.podSets.size(),
                      "must have one entry for each of spec.podSets");
  checkEach(admission->podSetAssignments, assignments,
            [&](const PodSetAssignment& assignment, const Place& item) {
              checkAssignment(assignment, workload.spec, item);
            });
}

void checkPodSetUpdate(const PodSetUpdate& update, const WorkloadSpec& spec, const Place& place) {
  place.member("name").require(findByName(spec.podSets, update.name) != nullptr, kNoSuchPodSet);
  checkLabels(update.labels, place.member("labels"));
  checkAnnotations(update.annotations, place.member("annotations"));
  checkLabels(update.nodeSelector, place.member("nodeSelector"));
  checkEach(update.tolerations, place.member("tolerations"), checkToleration);
}

void checkWorkloadStatus(const Workload& workload, const Place& status) {
  checkAdmission(workload, status.member("admission"));
  checkEach(workload.status.reclaimablePods, status.member("reclaimablePods"),
            [&](const ReclaimablePod& pods, const Place& place) {
              const PodSet* podSet = findByName(workload.spec.podSets, pods.name);
              place.member("name").require(podSet != nullptr, kNoSuchPodSet);
              place.member("count").require(
                  podSet == nullptr || pods.count <= podSet->count || isElastic(workload),
                  "must not exceed the pod set's count");
            });
  checkEach(workload.status.admissionChecks, status.member("admissionChecks"),
            [&](const AdmissionCheckState& state, const Place& place) {
              checkEach(state.podSetUpdates, place.member("podSetUpdates"),
                        [&](const PodSetUpdate& update, const Place& item) {
                          checkPodSetUpdate(update, workload.spec, item);
                        });
            });
  status.member("nominatedClusterNames")
      .require(!workload.status.clusterName || workload.status.nominatedClusterNames.empty(),
               "must be empty once clusterName is set");
}

Admission withoutTopology(Admission admission) {
  for (PodSetAssignment& assignment : admission.podSetAssignments) {
    assignment.topologyAssignment.reset();
    assignment.delayedTopologyRequest.reset();
  }
  return admission;
}

void checkReservationKept(const Workload& workload, const Workload& old, const Place& root) {
  const auto& ref = workload.spec.priorityClassRef;
  const auto& oldRef = old.spec.priorityClassRef;
  root.member("spec.priorityClassRef")
      .require(ref == oldRef || (ref && oldRef && ref->isWorkloadPriorityClass() &&
                                 oldRef->isWorkloadPriorityClass()),
               "can change only from one WorkloadPriorityClass to another while quota is reserved");
  if (!holdsQuota(workload)) return;
  root.member("spec.queueName")
      .require(workload.spec.queueName == old.spec.queueName, kFixedWhileReserved);
  if (isElastic(workload)) return;
  for (const ReclaimablePod& before : old.status.reclaimablePods) {
    const ReclaimablePod* now = findByName(workload.status.reclaimablePods, before.name);
    if ((now == nullptr ? 0 : now->count) >= before.count) continue;
    root.member("status.reclaimablePods")
        .refuse(fmt::format("the count for {} cannot fall below {} while quota is reserved",
                            before.name, before.count));
  }
}

void checkStatusChange(const WorkloadStatus& now, const WorkloadStatus& old, const Place& status) {
  status.member("admission")
      .require(!now.admission || !old.admission ||
                   withoutTopology(*now.admission) == withoutTopology(*old.admission),
               "cannot be changed, only removed");
  checkEach(now.admissionChecks, status.member("admissionChecks"),
            [&](const AdmissionCheckState& state, const Place& place) {
              const AdmissionCheckState* before = findByName(old.admissionChecks, state.name);
              if (before == nullptr || before->state != CheckState::Ready) return;
              place.member("podSetUpdates")
                  .require(state.state != CheckState::Ready ||
                               state.podSetUpdates == before->podSetUpdates,
                           "cannot be changed while the check is Ready");
            });
  if (!now.clusterName || now.clusterName == old.clusterName) return;
  status.member("clusterName")
      .require(
          !old.clusterName && std::ranges::count(old.nominatedClusterNames, *now.clusterName) > 0,
          "can only be set to one of nominatedClusterNames, and not changed");
}

std::vector<std::string_view> admissionGates(const Workload& workload) {
  return splitList(lookup(workload.metadata.annotations, annotations::kAdmissionGatedBy));
}

bool isBlank(const Json& json) {
  if (json.is_object()) {
    return std::ranges::all_of(json.get_object(), [](const auto& m) { return isBlank(m.value()); });
  }
  return json.is_null() || json == "" || json == false || json == 0 || json == JsonArray();
}

// A Go client that writes an object back drops and adds empty fields, and respells quantities.
bool meansTheSame(const Json& one, const Json& other) {
  if (one == other || (isBlank(one) && isBlank(other))) return true;
  if (one.is_array() && other.is_array()) {
    return std::ranges::equal(one.get_array(), other.get_array(), meansTheSame);
  }
  if (one.is_object() && other.is_object()) {
    return std::ranges::all_of(
               members(one),
               [&](const auto& m) { return meansTheSame(m.value(), at(other, m.key())); }) &&
           std::ranges::all_of(members(other), [&](const auto& m) {
             return members(one).contains(m.key()) || isBlank(m.value());
           });
  }
  const auto left = Quantity::fromJson(one);
  const auto right = Quantity::fromJson(other);
  return left && right && *left == *right;
}

}  // namespace

void check(const Workload& workload, const Place& root) {
  checkWorkloadSpec(workload, root.member("spec"));
  checkWorkloadStatus(workload, root.member("status"));
  const Place gates = root.member("metadata.annotations").key(annotations::kAdmissionGatedBy);
  Distinct names;
  for (const std::string_view gate : admissionGates(workload)) {
    gates.require(isQualifiedName(gate) && gate.find('/') != std::string_view::npos,
                  "must list names such as example.com/controller, separated by commas");
    names.add(gate, gates);
  }
}

void checkChange(const Workload& workload, const Workload& old, const Place& root) {
  if (holdsQuota(old)) checkReservationKept(workload, old, root);
  checkStatusChange(workload.status, old.status, root.member("status"));
  if (isConditionTrue(old.status.conditions, conditions::kAdmitted) &&
      isConditionTrue(workload.status.conditions, conditions::kAdmitted)) {
    root.member("spec.maximumExecutionTimeSeconds")
        .require(workload.spec.maximumExecutionTimeSeconds == old.spec.maximumExecutionTimeSeconds,
                 "cannot be changed while the Workload is admitted");
  }
  const auto before = admissionGates(old);
  for (const std::string_view gate : admissionGates(workload)) {
    root.member("metadata.annotations")
        .key(annotations::kAdmissionGatedBy)
        .require(std::ranges::count(before, gate) > 0,
                 fmt::format("{} cannot be added after creation", gate));
  }
}

void checkPodSetsKept(const Json& workload, const Json& old, const Place& root) {
  const JsonArray& now = items(at(workload, "spec", "podSets"));
  const JsonArray& before = items(at(old, "spec", "podSets"));
  const Place place = root.member("spec.podSets");
  place.require(now.size() == before.size(), kFixedWhileReserved);
  for (std::size_t i = 0; i < std::min(now.size(), before.size()); ++i) {
    const Json& oldCount = at(before[i], "count");
    place.item(i).member("count").require(
        asInteger(at(now[i], "count")).value_or(1) <= asInteger(oldCount).value_or(1),
        "cannot rise while quota is reserved");
    Json podSet = now[i];
    ensure(podSet, "count") = oldCount;
    place.item(i).require(meansTheSame(podSet, before[i]), kFixedWhileReserved);
  }
}

}  // namespace muster::api::validation
