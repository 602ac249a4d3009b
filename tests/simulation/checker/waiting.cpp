#include <fmt/format.h>

#include <algorithm>

#include "api/well_known.h"
#include "tests/simulation/checker/at_rest.h"
#include "tests/simulation/checker/limits.h"
#include "tests/simulation/checker/placements.h"
#include "tests/simulation/checker/workloads.h"
#include "tests/simulation/world/administrator.h"

namespace muster::simulation {
namespace {

bool isOpen(const ObjectPtr& queue) {
  if (!queue || queue->deleting()) return false;
  const std::string_view policy = asText(queue->spec("stopPolicy"));
  return policy.empty() || policy == "None";
}

std::vector<std::string> flavorsOf(const Object& queue) {
  std::vector<std::string> names;
  for (const Json& flavor : items(at(items(queue.spec("resourceGroups")).at(0), "flavors"))) {
    names.emplace_back(asText(at(flavor, "name")));
  }
  return names;
}

std::int64_t priorityOf(const Object& workload) {
  return numberIn(workload.spec("priority"));
}

// Less is earlier. Workloads of equal rank may go in any order.
std::pair<std::int64_t, Time> rankOf(const Object& workload) {
  const Json& evicted = conditionOf(workload.json, "Evicted");
  const std::string_view reason = asText(at(evicted, "reason"));
  const bool sentBack = reason == "AdmissionCheck" || reason == "PodsReadyTimeout";
  return {-priorityOf(workload), sentBack ? *parseTime(asText(at(evicted, "lastTransitionTime")))
                                          : workload.meta.creationTimestamp};
}

std::vector<ObjectPtr> headsOf(std::vector<ObjectPtr> workloads) {
  auto first = rankOf(*workloads.front());
  for (const ObjectPtr& workload : workloads) first = std::min(first, rankOf(*workload));
  std::erase_if(workloads, [&](const ObjectPtr& workload) { return rankOf(*workload) != first; });
  return workloads;
}

bool backfills(const Object& queue) {
  return lookup(queue.meta.annotations, api::annotations::kBackfill) == "true";
}

bool isStrict(const Object& queue) {
  return asText(queue.spec("queueingStrategy")) == "StrictFIFO" && !backfills(queue);
}

std::int64_t fewestPodsOf(const Object& workload) {
  const Json& podSet = items(workload.spec("podSets")).at(0);
  return std::min(podsNeeded(workload), asInteger(at(podSet, "minCount")).value_or(INT32_MAX));
}

// Whether the test holds for its fewest pods in any flavor that it may use.
bool inAnyFlavor(const Object& queue, const Object& workload,
                 const std::function<bool(const std::string& flavor, const Charge&)>& test) {
  const std::string_view pool = asText(
      at(items(workload.spec("podSets")).at(0), "template", "spec", "nodeSelector", kPoolLabel));
  return std::ranges::any_of(flavorsOf(queue), [&](const std::string& flavor) {
    return (pool.empty() || pool == flavor) &&
           test(flavor, {queue.meta.key.name, requestOf(workload, flavor, fewestPodsOf(workload))});
  });
}

bool mayWithhold(const Object& queue) {
  return isStrict(queue) && asText(queue.spec("preemption", "reclaimWithinCohort")) != "Any";
}

// Who waits where, and whether the queue's policy has a way to admit them.
class WaitingRoom {
 public:
  explicit WaitingRoom(const ModelServer& server) : server_(server) {
    definitions_ = server.all(api::kCohorts);
    for (const ObjectPtr& queue : server.all(api::kClusterQueues)) definitions_.push_back(queue);
    for (const ObjectPtr& workload : server.all(api::kWorkloads)) {
      if (holdsQuota(*workload)) holders_.push_back(workload);
      if (const ObjectPtr queue = queueThatConsiders(*workload)) {
        waiting_[queue->meta.key.name].push_back(workload);
      }
    }
  }

  Finding check(Time now) const {
    for (const auto& [name, workloads] : waiting_) {
      const ObjectPtr queue = server_.find(api::kClusterQueues, {"", name});
      if (const ObjectPtr workload = nextToAdmit(*queue, workloads, now)) {
        return Violation{Invariant::NothingWaitsNeedlessly,
                         fmt::format("{} could be admitted by {}", workload->title(), name)};
      }
      for (const ObjectPtr& workload : workloads) {
        if (Finding finding = checkReservedStart(*queue, *workload)) return finding;
      }
    }
    return {};
  }

  bool hasTiedHeads() const {
    return std::any_of(waiting_.begin(), waiting_.end(), [&](const auto& line) {
      const ObjectPtr queue = server_.find(api::kClusterQueues, {"", line.first});
      return (isStrict(*queue) || backfills(*queue)) && headsOf(line.second).size() > 1;
    });
  }

 private:
  ObjectPtr queueThatConsiders(const Object& workload) const {
    if (!admissionOf(workload).is_null() || workload.spec("active") == false ||
        workload.deleting() || hasCondition(workload.json, "Finished")) {
      return nullptr;
    }
    const ObjectPtr local = server_.find(
        api::kLocalQueues, {workload.meta.key.ns, std::string(asText(workload.spec("queueName")))});
    if (!isOpen(local)) return nullptr;
    ObjectPtr queue =
        server_.find(api::kClusterQueues, {"", std::string(asText(local->spec("clusterQueue")))});
    if (!isOpen(queue)) return nullptr;
    for (const std::string& flavor : flavorsOf(*queue)) {
      if (!server_.find(api::kResourceFlavors, {"", flavor})) return nullptr;
    }
    return queue;
  }

  ObjectPtr nextToAdmit(const Object& queue, const std::vector<ObjectPtr>& workloads,
                        Time now) const {
    const auto admissible = [&](const ObjectPtr& each) { return canAdmit(queue, *each, now); };
    if (!isStrict(queue)) {
      const auto found = std::find_if(workloads.begin(), workloads.end(), admissible);
      return found == workloads.end() ? nullptr : *found;
    }
    const std::vector<ObjectPtr> heads = headsOf(workloads);
    return std::all_of(heads.begin(), heads.end(), admissible) ? heads.front() : nullptr;
  }

  bool canAdmit(const Object& queue, const Object& workload, Time now) const {
    return inAnyFlavor(queue, workload, [&](const std::string& flavor, const Charge& charge) {
      return canTake(queue, workload, charge) &&
             nodesHaveRoom(server_, workload, flavor, fewestPodsOf(workload)) &&
             passesEveryReservation(queue, workload, charge, now);
    });
  }

  bool sharesNodes() const { return !server_.all(api::kTopologies).empty(); }

  bool areRivals(const std::string& one, const std::string& other) const {
    const QuotaTree tree(definitions_);
    return sharesNodes() || tree.rootOf(one) == tree.rootOf(other);
  }

  // The rival queues of this kind in which something waits. The queue is its own rival.
  std::set<std::string> linesBeside(const Object& queue, bool (*isOfKind)(const Object&)) const {
    std::set<std::string> names;
    for (const auto& [name, workloads] : waiting_) {
      if (isOfKind(*server_.find(api::kClusterQueues, {"", name})) &&
          areRivals(name, queue.meta.key.name)) {
        names.insert(name);
      }
    }
    return names;
  }

  // Those of the queue's rivals.
  std::set<Time> endsBeside(const Object& queue) const {
    std::set<Time> ends;
    for (const ObjectPtr& holder : holders_) {
      if (areRivals(chargeOf(*holder, admissionOf(*holder)).queue, queue.meta.key.name)) {
        ends.insert(endOf(server_, *holder));
      }
    }
    return ends;
  }

  // Only what is promised wherever the reservations lie.
  bool passesEveryReservation(const Object& queue, const Object& workload, const Charge& charge,
                              Time now) const {
    const std::set<std::string> reserving = linesBeside(queue, backfills);
    const std::vector<ObjectPtr> heads = headsOf(waiting_.at(charge.queue));
    const bool isFirst = heads.size() == 1 && heads.front().get() == &workload;
    const bool behind = backfills(queue) && !isFirst;
    if (!behind && reserving.size() == reserving.count(charge.queue)) return true;
    const QuotaTree tree = treeSeenBy(queue, [](const Object&) { return false; });
    if (!tree.mustFit(charge)) return false;
    if (!behind && !sharesNodes() && tree.fitsNominalQuota(charge)) return true;
    // One reservation has a time if every run has, and it lies no earlier than the first end.
    const std::set<Time> ends = endsBeside(queue);
    const std::optional<Duration> limit = limitOf(workload, &queue);
    return reserving.size() == 1 && linesBeside(queue, mayWithhold).empty() && limit &&
           queue.spec("admissionChecksStrategy").is_null() && !ends.contains(Time::max()) &&
           (ends.empty() || now + *limit <= *ends.begin());
  }

  // Quota is free by the stated time, and not sooner unless nodes or other reservations count too.
  Finding checkReservedStart(const Object& queue, const Object& workload) const {
    const std::optional<Time> start = reservedStartOf(workload);
    if (!start) return {};
    const auto fault = [&](std::string_view why) {
      return Violation{Invariant::ReservedStartsAreTrue,
                       fmt::format("{} {} {}", workload.title(), why, formatTime(*start))};
    };
    const auto fitsAt = [&](Time time, bool surely) {
      QuotaTree tree(definitions_);
      for (const ObjectPtr& holder : holders_) {
        if (endOf(server_, *holder) > time) tree.add(chargeOf(*holder, admissionOf(*holder)));
      }
      return inAnyFlavor(queue, workload, [&](const std::string& /*flavor*/, const Charge& charge) {
        return surely ? tree.mustFit(charge) : tree.fits(charge);
      });
    };
    if (!backfills(queue)) return fault("has no backfill, and is told");
    if (!fitsAt(*start, false)) return fault("will not fit at");
    if (sharesNodes() || linesBeside(queue, backfills).size() > 1) return {};
    return fitsAt(*start - 1s, true) ? Finding(fault("will fit before")) : std::nullopt;
  }

  // Beside free quota, the two kinds of preemption that are promised whatever the order of victims.
  bool canTake(const Object& queue, const Object& workload, const Charge& charge) const {
    const QuotaTree now = treeSeenBy(queue, [](const Object&) { return false; });
    if (now.rootOf(charge.queue).empty()) return false;
    if (now.mustFit(charge)) return true;
    // It takes the fewest victims that it needs, and those may leave too little for the head.
    if (hasWithholderBeside(queue, now)) return false;
    if (spentPreemptors(server_).contains(workload.meta.uid)) return false;
    const std::string_view reclaim = asText(queue.spec("preemption", "reclaimWithinCohort"));
    if (reclaim == "Any" && now.fitsNominalQuota(charge)) return true;
    if (asText(queue.spec("preemption", "withinClusterQueue")) == "Never") return false;
    const QuotaTree cleared = treeSeenBy(queue, [&](const Object& holder) {
      return asText(at(admissionOf(holder), "clusterQueue")) == charge.queue &&
             priorityOf(holder) < priorityOf(workload);
    });
    return cleared.mustFit(charge) && cleared.fitsNominalQuota(charge);
  }

  bool hasWithholderBeside(const Object& queue, const QuotaTree& tree) const {
    const std::string& own = queue.meta.key.name;
    return std::any_of(waiting_.begin(), waiting_.end(), [&](const auto& line) {
      return line.first != own && tree.rootOf(line.first) == tree.rootOf(own) &&
             mayWithhold(*server_.find(api::kClusterQueues, {"", line.first}));
    });
  }

  QuotaTree treeSeenBy(const Object& queue,
                       const std::function<bool(const Object&)>& leftOut) const {
    QuotaTree tree(definitions_);
    for (const ObjectPtr& holder : holders_) {
      if (!leftOut(*holder)) tree.add(chargeOf(*holder, admissionOf(*holder)));
    }
    for (const auto& [name, workloads] : waiting_) {
      if (name != queue.meta.key.name)
        addWithheld(tree, *server_.find(api::kClusterQueues, {"", name}), workloads);
    }
    return tree;
  }

  // The blocked head of a StrictFIFO queue keeps its request from the others, unless its queue can
  // take quota back from anyone or it could never fit.
  void addWithheld(QuotaTree& tree, const Object& queue,
                   const std::vector<ObjectPtr>& workloads) const {
    if (!mayWithhold(queue)) return;
    for (const ObjectPtr& head : headsOf(workloads)) {
      for (const std::string& flavor : flavorsOf(queue)) {
        const Charge charge{queue.meta.key.name, requestOf(*head, flavor, podsNeeded(*head))};
        if (QuotaTree(definitions_).fits(charge)) tree.add(charge);
      }
    }
  }

  const ModelServer& server_;
  std::vector<ObjectPtr> definitions_;
  std::vector<ObjectPtr> holders_;
  std::map<std::string, std::vector<ObjectPtr>> waiting_;
};

Finding checkQueued(const ModelServer& server, const Object& job) {
  const auto fault = [&](std::string_view why) {
    return Violation{Invariant::NothingWaitsNeedlessly, fmt::format("{} {}", job.title(), why)};
  };
  const ObjectPtr workload = workloadOf(server, job.meta.uid);
  if (!workload) return fault("has no Workload");
  if (hasCondition(workload->json, "Finished")) return fault("has a Workload that is Finished");
  if (!admissionOf(*workload).is_null()) return fault("holds quota and does not start");
  if (asText(workload->spec("queueName")) != lookup(job.meta.labels, api::labels::kQueueName)) {
    return fault("waits in another queue than it names");
  }
  if (asText(at(conditionOf(workload->json, "QuotaReserved"), "message")).empty()) {
    return fault("waits and does not say why");
  }
  return {};
}

}  // namespace

bool hasTiedHeads(const ModelServer& server) {
  return WaitingRoom(server).hasTiedHeads();
}

Finding checkWaitingWorkloads(const ModelServer& server, Time now) {
  for (const ObjectPtr& job : server.all(api::kJobs)) {
    if (!isTrue(job->spec("suspend")) || hasEnded(*job) || job->deleting()) continue;
    if (Finding finding = checkQueued(server, *job)) return finding;
  }
  return WaitingRoom(server).check(now);
}

}  // namespace muster::simulation
