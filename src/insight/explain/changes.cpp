#include "insight/explain/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "api/well_known.h"
#include "base/plural.h"
#include "engine/amount.h"
#include "engine/rehearsal.h"
#include "insight/explain/words.h"

namespace muster::insight::explain {
namespace {

using Constraint = engine::Diagnosis::Constraint;
using engine::Amount;
using Lacks = std::span<const engine::Shortfall>;
// How many it would preempt, if it gets in.
using Entrance = std::optional<std::size_t>;

// A try copies the engine, so the tries for one kind of change may copy this many Workloads in all.
constexpr std::size_t kWorkloadsCopiedPerKind = 16'000;
// Further back, the quota that lets it in is that of all before it, which is no small change.
constexpr std::size_t kMostAheadForQuota = 50;

std::vector<Lacks> byFlavor(Lacks all) {
  std::vector<Lacks> flavors;
  while (!all.empty()) {
    const auto end = std::ranges::find_if(
        all, [&](const engine::Shortfall& each) { return each.flavor != all.front().flavor; });
    flavors.emplace_back(all.begin(), end);
    all = all.subspan(flavors.back().size());
  }
  return flavors;
}

double shareLacking(Lacks lacks) {
  double most = 0;
  for (const engine::Shortfall& each : lacks) {
    most = std::max(most, each.lacking.approximate() / each.requested.approximate());
  }
  return most;
}

void setNominalQuota(api::ClusterQueue& queue, const engine::Shortfall& lack, Quantity nominal) {
  for (api::ResourceGroup& group : queue.spec.resourceGroups) {
    for (api::FlavorQuotas& flavor : group.flavors) {
      for (api::ResourceQuota& quota : flavor.resources) {
        if (flavor.name == lack.flavor && quota.name == lack.resource) quota.nominalQuota = nominal;
      }
    }
  }
}

class Trials {
 public:
  Trials(Outlook& outlook, const api::Workload& workload, const engine::Diagnosis& diagnosis)
      : outlook_(outlook),
        picture_(outlook.picture()),
        diagnosis_(diagnosis),
        clusterQueue_(outlook.clusterQueueOf(workload)),
        entry_(outlook.inquiry().entryOf(workload.metadata.key)),
        mostTries_(std::clamp<std::size_t>(kWorkloadsCopiedPerKind / outlook.inquiry().workloads(),
                                           2, 24)) {}

  std::vector<Change> run() {
    const Constraint constraint = diagnosis_.constraint;
    const bool contends = constraint == Constraint::Quota || constraint == Constraint::Topology ||
                          constraint == Constraint::Order || constraint == Constraint::Reservation;
    if (contends) {
      shorterLimit();
      if (!fewerPods()) smallerPods();
    }
    otherQueue();
    if (contends) {
      higherPriority();
      moreQuota();
    }
    return std::move(changes_);
  }

 private:
  Entrance attempt(const engine::WorkloadEntry& entry,
                   const api::ClusterQueue* edited = nullptr) const {
    engine::Rehearsal rehearsal(picture_.engine);
    engine::Engine& copy = rehearsal.engine();
    if (edited != nullptr) copy.setClusterQueue(*edited);
    copy.setWorkload(entry);
    copy.schedule(picture_.now);
    const engine::Inquiry inquiry(copy);
    return inquiry.hasRoom(entry.key) ? Entrance(inquiry.victimsOf(entry.key).size()) : Entrance();
  }

  struct Found {
    std::int64_t step = 0;
    std::size_t victims = 0;
  };

  // The least step from `low` to `high` that gets it in.
  template <class Try>
  std::optional<Found> leastStep(std::int64_t low, std::int64_t high, Try tryStep) const {
    if (low > high) return std::nullopt;
    if (const Entrance first = tryStep(low)) return Found{low, *first};
    const Entrance last = low < high ? tryStep(high) : Entrance();
    if (!last) return std::nullopt;
    Found best{high, *last};
    for (std::size_t tries = 2; tries < mostTries_ && best.step - low > 1; ++tries) {
      const std::int64_t middle = low + (best.step - low) / 2;
      if (const Entrance entrance = tryStep(middle)) {
        best = {middle, *entrance};
      } else {
        low = middle;
      }
    }
    return best;
  }

  void offer(Change::By by, const char* type, std::string message, std::size_t victims) {
    if (victims > 0) message += ", which preempts " + counted(victims, "Workload");
    changes_.push_back({by, type, std::move(message)});
  }

  // With time to spare for making the change.
  void shorterLimit() {
    const auto& booking = diagnosis_.booking;
    if (diagnosis_.constraint != Constraint::Reservation || !booking || !booking->start) return;
    const auto gap = std::chrono::floor<std::chrono::seconds>(*booking->start - picture_.now);
    for (std::chrono::seconds limit : {gap * 9 / 10, gap / 2}) {
      if (limit > std::chrono::minutes(5)) limit = std::chrono::floor<std::chrono::minutes>(limit);
      const std::int64_t seconds = limit.count() + entry_.pastExecutionTimeSeconds;
      if (limit.count() <= 0 || seconds > std::numeric_limits<std::int32_t>::max()) return;
      engine::WorkloadEntry entry = entry_;
      entry.maximumExecutionTimeSeconds = static_cast<std::int32_t>(seconds);
      const Entrance entrance = attempt(entry);
      if (!entrance) continue;
      return offer(Change::By::User, "TimeLimit",
                   fmt::format("Have it end before the reservation, with the label {}={}",
                               api::labels::kMaxExecTime, seconds),
                   *entrance);
    }
  }

  bool fewerPods() {
    const auto& podSets = entry_.demand.podSets;
    const auto largest = std::ranges::max_element(podSets, {}, &engine::PodSetDemand::count);
    if (largest == podSets.end()) return false;
    const auto index = static_cast<std::size_t>(largest - podSets.begin());
    const std::int32_t count = largest->count;
    const std::int32_t most = outlook_.inquiry().mostPods(entry_.key, index, picture_.now);
    const auto found = leastStep(std::max(count - most, 1), count - 1, [&](std::int64_t dropped) {
      engine::WorkloadEntry entry = entry_;
      entry.demand.podSets[index].count -= static_cast<std::int32_t>(dropped);
      entry.demand.podSets[index].minCount.reset();
      return attempt(entry);
    });
    if (!found) return false;
    offer(Change::By::User, "FewerPods",
          fmt::format("Ask for {} instead of {}{}",
                      counted(static_cast<std::size_t>(count - found->step), "pod"), count,
                      podSets.size() > 1 ? " in pod set " + largest->name : ""),
          found->victims);
    return true;
  }

  void smallerPods() {
    constexpr Amount kMebibyte = 1 << 20;
    if (entry_.demand.podSets.size() != 1) return;
    std::size_t tries = 0;
    for (const Lacks lacks : byFlavor(diagnosis_.shortfalls)) {
      engine::WorkloadEntry entry = entry_;
      engine::PodSetDemand& pods = entry.demand.podSets.front();
      std::vector<std::string> cuts;
      for (const engine::Shortfall& lack : lacks) {
        Amount each = engine::amountOf(lack.resource, lack.free) / std::max(pods.count, 1);
        if (each > 64 * kMebibyte) each -= each % kMebibyte;
        const auto request = pods.perPod.find(lack.resource);
        if (each <= 0 || request == pods.perPod.end()) break;
        const Quantity less = engine::quantityOf(lack.resource, each);
        cuts.push_back(fmt::format("{} {} instead of {}", less.text(), lack.resource,
                                   std::exchange(request->second, less).text()));
      }
      if (cuts.size() < lacks.size()) continue;
      if (++tries > mostTries_) return;
      const Entrance entrance = attempt(entry);
      if (!entrance) continue;
      return offer(Change::By::User, "SmallerPods",
                   fmt::format("Ask for {}{}", fmt::join(cuts, " and "),
                               pods.count > 1 ? " in each pod" : ""),
                   *entrance);
    }
  }

  void otherQueue() {
    const bool aboutTheQueue =
        diagnosis_.constraint == Constraint::Queue || diagnosis_.constraint == Constraint::Stopped;
    std::size_t tries = 0;
    for (auto local = picture_.localQueues.lower_bound({entry_.key.ns, ""});
         local != picture_.localQueues.end() && local->first.ns == entry_.key.ns; ++local) {
      const bool sameQuota = local->second->spec.clusterQueue == clusterQueue_;
      if (local->first.name == entry_.localQueue || (sameQuota && !aboutTheQueue)) continue;
      if (++tries > mostTries_) return;
      engine::WorkloadEntry entry = entry_;
      entry.localQueue = local->first.name;
      const Entrance entrance = attempt(entry);
      if (!entrance) continue;
      return offer(Change::By::User, "OtherQueue", "Submit it to LocalQueue " + entry.localQueue,
                   *entrance);
    }
  }

  void higherPriority() {
    const auto& allowed = outlook_.rulesOf(clusterQueue_).allowedPriorityClasses;
    std::vector<PriorityChoice> higher = picture_.priorityClasses;
    std::erase_if(higher, [&](const PriorityChoice& each) {
      return each.value <= entry_.priority ||
             (allowed && std::ranges::count(*allowed, each.name) == 0);
    });
    const auto found = leastStep(0, std::ssize(higher) - 1, [&](std::int64_t index) {
      engine::WorkloadEntry entry = entry_;
      entry.priority = higher[static_cast<std::size_t>(index)].value;
      entry.priorityClass = higher[static_cast<std::size_t>(index)].name;
      return attempt(entry);
    });
    if (!found) return;
    offer(Change::By::User, "Priority",
          fmt::format("Give it the label {}={}", api::labels::kPriorityClass,
                      higher[static_cast<std::size_t>(found->step)].name),
          found->victims);
  }

  // Nothing if it is too far back.
  std::optional<ResourceList> askedByThoseAhead() {
    ResourceList total;
    for (const engine::PendingWorkload& ahead : outlook_.lineOf(clusterQueue_)) {
      if (ahead.key == entry_.key) return total;
      if (ahead.positionInClusterQueue == kMostAheadForQuota) break;
      for (const auto& [resource, amount] : outlook_.inquiry().resourcesOf(ahead.key)) {
        total[resource] = total[resource] + amount;
      }
    }
    return std::nullopt;
  }

  // Those ahead of it may take a raise first, so each step adds a part of what they ask for.
  void moreQuota() {
    constexpr std::int64_t kMostSteps = 1024;
    const std::vector<Lacks> flavors = byFlavor(diagnosis_.shortfalls);
    std::optional<ResourceList> ahead = askedByThoseAhead();
    if (flavors.empty() || !ahead) return;
    const Lacks lacks = *std::ranges::min_element(flavors, {}, shareLacking);
    const std::int64_t steps = std::min((*ahead)[lacks.front().resource].wholeValue(), kMostSteps);
    const auto raised = [&](const engine::Shortfall& lack, std::int64_t step) {
      const Amount asked = engine::amountOf(lack.resource, (*ahead)[lack.resource]);
      const Amount extra = steps == 0 ? 0 : (asked * step + steps - 1) / steps;
      return lack.quota + lack.lacking + engine::quantityOf(lack.resource, extra);
    };
    const auto found = leastStep(0, steps, [&](std::int64_t step) {
      api::ClusterQueue queue = *picture_.clusterQueues.at(clusterQueue_);
      for (const engine::Shortfall& lack : lacks) setNominalQuota(queue, lack, raised(lack, step));
      return attempt(entry_, &queue);
    });
    if (!found) return;
    std::vector<std::string> raises;
    for (const engine::Shortfall& lack : lacks) {
      raises.push_back(fmt::format("{} from {} to {}", lack.resource, lack.quota.text(),
                                   raised(lack, found->step).text()));
    }
    offer(Change::By::Administrator, "MoreQuota",
          fmt::format("Raise ClusterQueue {}'s quota of {} in flavor {}", clusterQueue_,
                      fmt::join(raises, " and of "), lacks.front().flavor),
          found->victims);
  }

  Outlook& outlook_;
  const Picture& picture_;
  const engine::Diagnosis& diagnosis_;
  std::string clusterQueue_;
  engine::WorkloadEntry entry_;
  std::size_t mostTries_;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> changesThatAdmit(Outlook& outlook, const api::Workload& workload,
                                     const engine::Diagnosis& diagnosis) {
  const Constraint constraint = diagnosis.constraint;
  if (constraint == Constraint::None || constraint == Constraint::Held ||
      constraint == Constraint::Preempting || constraint == Constraint::PodsReady) {
    return {};
  }
  return Trials(outlook, workload, diagnosis).run();
}

}  // namespace muster::insight::explain
