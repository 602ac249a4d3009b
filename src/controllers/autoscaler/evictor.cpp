#include "controllers/autoscaler/evictor.h"

#include "net/log.h"

namespace muster::controllers::autoscaler {
namespace {

// A budget answers 429, and such a write keeps its place in the writer while it waits.
constexpr int kMostEvictionsAtOnce = 4;
constexpr Duration kEvictionPause = std::chrono::seconds(2);

Json evictionBody(const capacity::autoscale::Eviction& eviction) {
  const api::ObjectMeta& pod = *eviction.pod;
  Json body = JsonObject{{"apiVersion", "policy/v1"}, {"kind", "Eviction"}};
  ensure(body, "metadata") = JsonObject{{"namespace", pod.key.ns}, {"name", pod.key.name}};
  ensure(body, "deleteOptions", "preconditions", "uid") = pod.uid.text;
  if (eviction.gracePeriodSeconds) {
    ensure(body, "deleteOptions", "gracePeriodSeconds") = *eviction.gracePeriodSeconds;
  }
  return body;
}

}  // namespace

void Evictor::want(const std::vector<capacity::autoscale::Eviction>& evictions) {
  for (auto& entry : attempts_) entry.second.wanted = false;
  for (const auto& eviction : evictions) {
    Attempt& attempt = attempts_[eviction.pod->uid];
    attempt.pod = eviction.pod->key;
    attempt.wanted = true;
  }
  int busy = 0;
  for (auto entry = attempts_.begin(); entry != attempts_.end();) {
    const Attempt& attempt = entry->second;
    if (!attempt.wanted) context_.writer.withdraw(api::kPods, attempt.pod);
    const bool kept = attempt.wanted || attempt.stage == Stage::Sent;
    if (kept && attempt.stage != Stage::Resting) ++busy;
    entry = kept ? std::next(entry) : attempts_.erase(entry);
  }
  for (const auto& eviction : evictions) {
    if (attempts_[eviction.pod->uid].rested && busy++ < kMostEvictionsAtOnce) send(eviction);
  }
}

void Evictor::send(const capacity::autoscale::Eviction& eviction) {
  Attempt& attempt = attempts_[eviction.pod->uid];
  attempt.stage = Stage::Queued;
  attempt.rested = false;
  kube::Write write{.request = {.verb = kube::Verb::Create,
                                .resource = api::kPods,
                                .key = attempt.pod,
                                .subresource = "eviction",
                                .body = serialize(evictionBody(eviction))},
                    .lane = attempt.pod.ns};
  write.sending = [&attempt] { attempt.stage = Stage::Sent; };
  write.done = [this, &attempt](const kube::Outcome& outcome) {
    if (outcome.kind == kube::Outcome::Kind::Done) {
      log::info("evicted pod {} from a node that is being removed", attempt.pod.text());
    } else if (outcome.code != 404) {
      log::info("cannot evict pod {} yet: {}", attempt.pod.text(), outcome.message);
    }
    attempt.stage = Stage::Resting;
    attempt.rest = context_.scheduler.after(kEvictionPause, [this, &attempt] {
      attempt.rested = true;
      wake_();
    });
    wake_();
  };
  context_.writer.submit(std::move(write));
}

}  // namespace muster::controllers::autoscaler
