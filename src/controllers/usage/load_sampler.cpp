#include "controllers/usage/load_sampler.h"

#include <algorithm>

#include "api/well_known.h"
#include "gpu/attribution.h"
#include "jobs/slices.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

// GPUs without a pod do nothing, but of pods without a reading nothing is known, unless they have
// yet to start.
std::optional<double> loadOf(const std::vector<WatchedPodPtr>& pods, bool unstarted,
                             std::int64_t devices,
                             const std::unordered_map<Key, double>& busyByPod) {
  std::optional<double> busy;
  if (pods.empty() || unstarted) busy = 0;
  for (const WatchedPodPtr& pod : pods) {
    const auto found = busyByPod.find(pod->metadata.key);
    if (found != busyByPod.end()) busy = busy.value_or(0) + found->second;
  }
  if (!busy) return std::nullopt;
  return std::min(*busy / static_cast<double>(devices), 1.0);
}

}  // namespace

LoadSampler::LoadSampler(Context& context, prom::Client& prometheus, insight::Meter& meter)
    : context_(context),
      prometheus_(prometheus),
      meter_(meter),
      period_(std::min<Duration>(context.config.settings.usage.interval, std::chrono::minutes(1))) {
  ask();
}

void LoadSampler::ask() {
  if (!meter_.anyHolder()) return rest();
  question_ = prometheus_.query(gpu::queryFor({.metric = gpu::kUtilization}),
                                [this](const Result<prom::Answer>& answer) { note(answer); });
}

void LoadSampler::note(const Result<prom::Answer>& answer) {
  std::unordered_map<Key, double> busyByPod;
  if (answer) {
    for (const gpu::Reading& reading : gpu::readingsOf(gpu::kUtilization, answer->samples)) {
      busyByPod[reading.pod] += std::clamp(reading.value / 100, 0.0, 1.0);
    }
  } else if (!failing_) {
    log::warning("busy GPU-hours are not measured while this lasts: {}", answer.error().message);
  }
  failing_ = !answer;
  const bool exported = answer && !answer->samples.empty();
  const Time now = wholeSeconds(context_.scheduler.now());
  // A new leader's first sample stands in for those that the last one had not yet recorded.
  const Time earliest =
      wholeSeconds(now - context_.config.settings.usage.interval - std::chrono::minutes(2));
  for (const auto& [key, devices] : meter_.holders()) {
    const WorkloadPtr workload = context_.cluster.workloads.find(key);
    const auto pods = context_.cluster.podsUnder({key.ns, jobs::originOf(*workload)});
    // Nothing links a Workload that its creator runs to its pods.
    const bool untraced = pods.empty() && workload->metadata.ownerReferences.empty();
    const auto* ready =
        api::findCondition(workload->status.conditions, api::conditions::kPodsReady);
    const bool unstarted = exported && ready != nullptr && !ready->isTrue();
    meter_.sample(key, untraced ? std::nullopt : loadOf(pods, unstarted, devices, busyByPod),
                  earliest, now);
  }
  rest();
}

void LoadSampler::rest() {
  timer_ = context_.scheduler.after(period_, [this] { ask(); });
}

}  // namespace muster::controllers
