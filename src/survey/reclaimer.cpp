#include "survey/reclaimer.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::survey {

Reclaimer::Done Reclaimer::carryOut(const insight::Remedy& planned) {
  using enum Done::Kind;
  constexpr int kMostAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    if (const auto seen = look(planned.workload.ns); !seen) return {Failed, seen.error().message};
    const auto verdict =
        std::ranges::find(report_.workloads, planned.uid,
                          [](const auto& each) -> const Uid& { return each.workload->uid; });
    if (verdict == report_.workloads.end()) return {Skipped, "it is gone"};
    const insight::Remedy remedy = insight::remedyFor(*verdict, evidence_, options_);
    if (!remedy.acts() || remedy.action != planned.action) {
      return {Skipped, fmt::format("it has changed, and is now {}", nameOf(remedy.state))};
    }
    const kube::Reply reply = changeWorkload(remedy);
    if (reply.ok()) return deletePods(remedy);
    if (reply.code == 404) return {Skipped, "it is gone"};
    if (reply.code != 409 || attempt == kMostAttempts) return {Failed, kube::describe(reply)};
    ns_.clear();
  }
}

Result<> Reclaimer::look(const std::string& ns) {
  if (ns == ns_ && std::chrono::steady_clock::now() < expiry_) return {};
  ns_.clear();
  auto survey = surveyor_.surveyAgain(ns, planned_);
  if (!survey) return survey.error();
  if (!survey->evidence.has(api::kPods)) return Error{survey->warnings.front()};
  if (options_.idle) {
    auto activity = readActivity(setup_);
    if (!activity) return activity.error();
    survey->evidence.activity = *std::move(activity);
  }
  evidence_ = std::move(survey->evidence);
  report_ = insight::audit(evidence_, setup_.accelerators, setup_.tolerances);
  ns_ = ns;
  expiry_ = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  return {};
}

kube::Reply Reclaimer::changeWorkload(const insight::Remedy& remedy) {
  if (remedy.action == insight::Remedy::Action::None) return {.code = 200};
  if (remedy.action == insight::Remedy::Action::Deactivate) return deactivate(remedy, true);
  Json options;
  ensure(options, "preconditions", "uid") = remedy.uid.text;
  ensure(options, "preconditions", "resourceVersion") = remedy.version.text();
  kube::Reply deleted = setup_.session->send({.verb = kube::Verb::Delete,
                                              .resource = surveyor_.workloads(),
                                              .key = remedy.workload,
                                              .body = serialize(options)});
  const auto left = parseJson(deleted.body);
  if (!deleted.ok() || !left || items(at(*left, "metadata", "finalizers")).empty()) return deleted;
  // Under Kueue, a finalizer keeps the quota along with the object.
  kube::Reply patched = deactivate(remedy, false);
  return patched.code == 404 ? deleted : patched;
}

kube::Reply Reclaimer::deactivate(const insight::Remedy& remedy, bool atThatVersion) {
  Json patch;
  ensure(patch, "metadata", "uid") = remedy.uid.text;
  if (atThatVersion) ensure(patch, "metadata", "resourceVersion") = remedy.version.text();
  ensure(patch, "spec", "active") = false;
  return setup_.session->send({.verb = kube::Verb::MergePatch,
                               .resource = surveyor_.workloads(),
                               .key = remedy.workload,
                               .body = serialize(patch),
                               .fieldManager = "muster-reclaim"});
}

Reclaimer::Done Reclaimer::deletePods(const insight::Remedy& remedy) {
  Done done{.freed = remedy.frees};
  for (const insight::Remedy::Pod& pod : remedy.pods) {
    Json options = JsonObject{{"gracePeriodSeconds", 0}};
    ensure(options, "preconditions", "uid") = pod.uid.text;
    const kube::Reply reply = setup_.session->send({.verb = kube::Verb::Delete,
                                                    .resource = api::kPods,
                                                    .key = {remedy.workload.ns, pod.name},
                                                    .body = serialize(options)});
    if (reply.ok() || reply.code == 404 || reply.code == 409) continue;
    done.kind = Done::Kind::Failed;
    done.message = fmt::format("cannot delete pod {}: {}", pod.name, kube::describe(reply));
  }
  return done;
}

}  // namespace muster::survey
