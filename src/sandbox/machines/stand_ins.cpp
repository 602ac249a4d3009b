#include "sandbox/machines/stand_ins.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "api/provisioning.h"
#include "base/quantity.h"

namespace muster::sandbox::machines {
namespace {

// Cluster Autoscaler's defaults.
constexpr std::int64_t kLowestPriority = -10;
constexpr Duration kPodPatience = std::chrono::seconds(2);

struct Pool {
  const WholeObject* set = nullptr;
  Hardware hardware;
  // In machines: those that run pods, and what waits for room.
  double demand = 0;

  // The part of a node that a pod takes, or 0 if the nodes do not suit it.
  double shareOf(const Json& spec) const {
    const StringMap selector = asStringMap(at(spec, "nodeSelector"));
    if (!std::ranges::includes(hardware.labels, selector)) return 0;
    std::map<std::string, double> requests{{"pods", 1}};
    for (const Json& container : items(at(spec, "containers"))) {
      for (const auto& [resource, amount] : members(at(container, "resources", "requests"))) {
        const auto quantity = Quantity::fromJson(amount);
        if (quantity && quantity->sign() > 0) requests[resource] += quantity->approximate();
      }
    }
    double copies = HUGE_VAL;
    for (const auto& [resource, amount] : requests) {
      const auto capacity = Quantity::parse(lookup(hardware.capacity, resource));
      copies = std::min(copies, capacity ? std::floor(capacity->approximate() / amount) : 0);
    }
    return copies < 1 ? 0 : 1 / copies;
  }
};

std::int64_t wholeMachines(double demand) {
  return static_cast<std::int64_t>(std::ceil(demand - 1e-6));
}

const Json& conditionIn(const WholeObject& object, std::string_view type) {
  static const Json kNone;
  const JsonArray& conditions = items(at(object.json, "status", "conditions"));
  const auto* found = std::ranges::find(conditions, type,
                                        [](const Json& each) { return asText(at(each, "type")); });
  return found == conditions.end() ? kNone : *found;
}

class StandIns {
 public:
  StandIns(Round& round, const StandInView& view) : round_(round), view_(view) {
    std::set<std::string_view> busy;
    for (const WholeObject* pod : view.pods) {
      const Json& phase = at(pod->json, "status", "phase");
      if (phase == "Succeeded" || phase == "Failed") continue;
      busy.insert(asText(at(pod->json, "spec", "nodeName")));
      const std::string_view request =
          lookup(pod->meta.annotations, api::provisioning::kConsumeAnnotation);
      consumed_.insert({pod->meta.key.ns, std::string(request)});
    }
    for (const WholeObject* set : view.sets) {
      Pool& pool = pools_.emplace_back(Pool{set, *readHardware(*set)});
      for (const WholeObject* machine : view.machines) {
        const api::OwnerReference* owner = machine->meta.controller();
        const bool member = owner != nullptr && owner->uid == set->meta.uid;
        if (member && busy.contains(machine->meta.key.name)) ++pool.demand;
      }
    }
  }

  void step() {
    for (const WholeObject* pod : view_.pods) helpPod(*pod);
    for (const bool granted : {true, false}) {
      for (const WholeObject* request : view_.requests) {
        const Json& provisioned = conditionIn(*request, api::provisioning::kProvisioned);
        if ((at(provisioned, "status") == "True") == granted) serve(*request, granted);
      }
    }
    for (const Pool& pool : pools_) {
      const std::int64_t wanted = std::min(wholeMachines(pool.demand), pool.hardware.maxSize);
      if (wanted <= countAt(*pool.set, "spec", "replicas")) continue;
      Json patch;
      ensure(patch, "spec", "replicas") = wanted;
      round_.patch(kOpenShift.sets, *pool.set, patch);
    }
  }

 private:
  void helpPod(const WholeObject& pod) {
    const Json& spec = at(pod.json, "spec");
    if (at(conditionIn(pod, "PodScheduled"), "reason") != "Unschedulable" ||
        countAt(pod, "spec", "priority") < kLowestPriority ||
        !asText(at(pod.json, "status", "nominatedNodeName")).empty()) {
      return;
    }
    for (Pool& pool : pools_) {
      const double share = pool.hardware.standIn == StandIn::Pods ? pool.shareOf(spec) : 0;
      if (share == 0) continue;
      if (round_.reached(pod.meta.creationTimestamp + kPodPatience)) pool.demand += share;
      return;
    }
  }

  // In machines, or 0 if the pool does not suit all its pods.
  double demandOf(const WholeObject& request, const Pool& pool) const {
    double demand = 0;
    for (const Json& podSet : items(at(request.json, "spec", "podSets"))) {
      const Key key{request.meta.key.ns, std::string(asText(at(podSet, "podTemplateRef", "name")))};
      const auto found =
          std::ranges::find(view_.templates, key, [](const auto* each) { return each->meta.key; });
      if (found == view_.templates.end()) return 0;
      const double share = pool.shareOf(at((*found)->json, "template", "spec"));
      if (share == 0) return 0;
      demand += share * static_cast<double>(asInteger(at(podSet, "count")).value_or(0));
    }
    return demand;
  }

  void serve(const WholeObject& request, bool granted) {
    if (at(request.json, "spec", "provisioningClassName") !=
            api::provisioning::kAtomicScaleUpClass ||
        (granted && consumed_.contains(request.meta.key))) {
      return;
    }
    bool suited = false;
    for (Pool& pool : pools_) {
      const double more = pool.hardware.standIn == StandIn::Requests ? demandOf(request, pool) : 0;
      suited |= more > 0;
      if (more == 0 || wholeMachines(pool.demand + more) > pool.hardware.maxSize) continue;
      pool.demand += more;
      if (!granted) answer(request, true, "CapacityIsProvisioned", "the increase is accepted");
      return;
    }
    if (suited && at(request.json, "status", "conditions").is_null()) {
      answer(request, false, "CapacityIsNotFound", "no group can grow that far");
    }
  }

  void answer(const WholeObject& request, bool provisioned, const char* reason,
              const char* message) {
    JsonArray conditions;
    for (const char* type : {api::provisioning::kAccepted, api::provisioning::kProvisioned}) {
      conditions.emplace_back(
          JsonObject{{"type", type},
                     {"status", conditions.empty() || provisioned ? "True" : "False"},
                     {"reason", reason},
                     {"message", message},
                     {"lastTransitionTime", formatTime(round_.now)}});
    }
    round_.patchStatus(api::kProvisioningRequests, request, {{"conditions", conditions}});
  }

  Round& round_;
  const StandInView& view_;
  std::vector<Pool> pools_;
  // The requests that some pod names.
  std::set<Key> consumed_;
};

}  // namespace

bool hasStandIn(const WholeObject& set) {
  const auto hardware = readHardware(set);
  return hardware && hardware->standIn != StandIn::None && !set.meta.deletionTimestamp;
}

void stepStandIns(Round& round, const StandInView& view) {
  StandIns(round, view).step();
}

}  // namespace muster::sandbox::machines
