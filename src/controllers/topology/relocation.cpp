#include "controllers/topology/relocation.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/topology_rules.h"
#include "controllers/topology/roster.h"
#include "lifecycle/state.h"

namespace muster::controllers {
namespace {

using fit::topology::Outage;

constexpr std::size_t kMostFailuresNamed = 8;

std::vector<Outage> lossesOf(const Context& context, const api::Workload& workload) {
  const api::Admission& admission = *workload.status.admission;
  std::vector<Outage> losses;
  if (context.engine.outagesOf(workload.metadata.key, admission).empty()) return losses;
  // A pod that muster admits by its gate is tied to its Workload only as that gate is lifted.
  bool membersWait = false;
  if (const auto id = GatedPods::groupOf(workload); id && context.cluster.gated) {
    membersWait =
        std::ranges::any_of(context.cluster.gated->group(*id, context.scheduler.now()).members,
                            [](const auto& member) { return member->gated && member->active(); });
  }
  for (const Roster& roster : rostersOf(context, workload)) {
    const bool podsWait = membersWait || !roster.gated.empty() || !roster.stranded.empty();
    std::ranges::move(roster.board.losses(podsWait), std::back_inserter(losses));
  }
  return losses;
}

lifecycle::Relocation mend(const Context& context, const api::Workload& workload,
                           const std::vector<Outage>& losses) {
  lifecycle::Relocation relocation;
  std::vector<std::string> causes;
  for (const Outage& loss : losses) {
    if (std::ranges::count(relocation.failedNodes, loss.hostname) > 0) continue;
    relocation.failedNodes.push_back(loss.hostname);
    if (causes.size() < kMostFailuresNamed) causes.push_back(loss.hostname + " (" + loss.why + ")");
  }
  const std::string failed = fmt::to_string(fmt::join(causes, ", "));
  const auto group = GatedPods::groupOf(workload);
  Result<api::Admission> mended =
      group && group->source == jobs::gated::Source::Pod
          ? Error{"a lone pod is not moved"}
          : context.engine.replaceNodes(workload.metadata.key, *workload.status.admission, losses);
  if (mended) {
    relocation.admission = *std::move(mended);
    relocation.message = fmt::format("Replaced {}; the other pods stay where they are", failed);
  } else {
    relocation.message = fmt::format("Cannot replace {}: {}", failed, mended.error().message);
  }
  return relocation;
}

}  // namespace

std::optional<lifecycle::Relocation> relocationOf(const Context& context,
                                                  const api::Workload& workload) {
  const api::Admission& admission = *workload.status.admission;
  if (api::awaitsPlacement(admission)) {
    if (!lifecycle::allChecksReady(workload.status)) return std::nullopt;
    Result<api::Admission> placed = context.engine.placeDelayed(workload.metadata.key, admission);
    if (!placed) return lifecycle::Relocation{.message = placed.error().message};
    return lifecycle::Relocation{.admission = *std::move(placed)};
  }
  const std::vector<Outage> losses = lossesOf(context, workload);
  if (losses.empty()) return std::nullopt;
  return mend(context, workload, losses);
}

}  // namespace muster::controllers
