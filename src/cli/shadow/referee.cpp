#include "cli/shadow/referee.h"

#include <fmt/format.h>

#include <set>

namespace muster::cli::shadow {
namespace {

std::string whereTo(const Decision& admission) {
  return fmt::format("to {} ({})", admission.clusterQueue, admission.assignment);
}

}  // namespace

Decision Decision::admitting(const Key& workload, const api::Admission& admission) {
  std::set<std::string> podSets;
  for (const api::PodSetAssignment& podSet : admission.podSetAssignments) {
    std::set<std::string> flavors;
    for (const auto& [resource, flavor] : podSet.flavors) flavors.insert(flavor);
    podSets.insert(fmt::format("{}: {} on {}", podSet.name, podSet.count.value_or(0),
                               fmt::join(flavors, "+")));
  }
  return {Act::Admission, workload, admission.clusterQueue,
          fmt::format("{}", fmt::join(podSets, ", "))};
}

void Referee::expect(const engine::Decisions& decisions, Instant now) {
  std::erase_if(wishes_, [&](const auto& entry) {
    return entry.second.until && *entry.second.until + kMemory < now;
  });
  for (auto& [decision, wish] : wishes_) wish.until = wish.until.value_or(now);
  const auto want = [&](Decision decision, const Key& preemptor) {
    Wish& wish = wishes_.try_emplace(std::move(decision), Wish{now}).first->second;
    wish.until.reset();
    wish.preemptor = preemptor;
  };
  for (const engine::Admit& admit : decisions.admissions) {
    want(Decision::admitting(admit.workload, admit.admission), {});
  }
  for (const engine::Preempt& preempt : decisions.preemptions) {
    want(Decision::preempting(preempt.victim), preempt.preemptor);
  }
  waits_.clear();
  for (const engine::Wait& wait : decisions.waits) waits_[wait.workload] = wait.why;
}

bool Referee::expects(const Decision& decision, Instant now) const {
  const auto found = wishes_.find(decision);
  return found != wishes_.end() && found->second.until.value_or(now) + kMemory >= now;
}

std::optional<Difference> Referee::judge(const Decision& decision, Instant now) {
  const bool admits = decision.act == Act::Admission;
  if (admits) lastAdmissionIn_[decision.clusterQueue] = now;
  const bool agreed = expects(decision, now);
  wishes_.erase(decision);
  if (agreed) return std::nullopt;
  return Difference{decision.act, decision.workload,
                    admits ? "admitted it " + whereTo(decision) : "preempted it",
                    ownChoice(decision)};
}

std::string Referee::ownChoice(const Decision& made) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> others;
  for (auto& [wanted, wish] : wishes_) {
    if (wish.until || wanted.act != made.act) continue;
    if (wanted.workload == made.workload) {
      wish.reported = true;
      return "would admit it " + whereTo(wanted);
    }
    if (wanted.clusterQueue == made.clusterQueue && others.size() < kMostNamed) {
      others.push_back(wanted.workload.text());
    }
  }
  const bool admits = made.act == Act::Admission;
  std::string text = admits ? "would keep it waiting" : "would let it run";
  if (!others.empty()) {
    text += fmt::format(", and {} {}", admits ? "admit" : "preempt", fmt::join(others, ", "));
  }
  const auto wait = waits_.find(made.workload);
  return admits && wait != waits_.end() ? text + ": " + wait->second->message : text;
}

std::vector<Difference> Referee::overdue(Instant now) {
  std::vector<Difference> found;
  for (auto& [wanted, wish] : wishes_) {
    const auto busy = lastAdmissionIn_.find(wanted.clusterQueue);
    const Instant since =
        busy == lastAdmissionIn_.end() ? wish.since : std::max(wish.since, busy->second);
    if (wish.until || wish.reported || since + patience_ > now) continue;
    wish.reported = true;
    const bool admits = wanted.act == Act::Admission;
    found.push_back({wanted.act, wanted.workload, admits ? "keeps it waiting" : "lets it run",
                     admits ? "would admit it " + whereTo(wanted)
                            : "would preempt it for " + wish.preemptor.text()});
  }
  return found;
}

}  // namespace muster::cli::shadow
