#include "fit/created_pod.h"

#include <algorithm>

namespace muster::fit {
namespace {

bool marksJob(std::string_view key) {
  if (key.starts_with("batch.kubernetes.io/")) key.remove_prefix(key.find('/') + 1);
  return key == "job-name" || key == "controller-uid";
}

void adoptJobLabels(const std::optional<LabelSelector>& selector, StringMap& labels) {
  if (!selector) return;
  for (const auto& [key, value] : selector->matchLabels) {
    if (marksJob(key)) labels.emplace(key, value);
  }
  for (const Requirement& each : selector->matchExpressions) {
    if (marksJob(each.key) && each.op == "In" && !each.values.empty()) {
      labels.emplace(each.key, each.values.front());
    }
  }
}

void addJobLabels(api::PodView& pod, const StringMap& peer, const std::string& standIn) {
  const auto ensureKeys = [&](const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      if (marksJob(key)) pod.labels.emplace(key, standIn);
    }
  };
  for (const auto& [key, value] : peer) {
    if (marksJob(key)) pod.labels.emplace(key, value);
  }
  const api::PodConstraints& constraints = *pod.constraints;
  for (const auto& term : constraints.antiAffinity) adoptJobLabels(term.labelSelector, pod.labels);
  for (const auto& rule : constraints.spread) adoptJobLabels(rule.labelSelector, pod.labels);
  for (const auto& rule : constraints.spread) ensureKeys(rule.matchLabelKeys);
  for (const auto* terms : {&constraints.affinity, &constraints.antiAffinity}) {
    for (const api::PodAffinityTerm& term : *terms) {
      ensureKeys(term.matchLabelKeys);
      ensureKeys(term.mismatchLabelKeys);
    }
  }
}

void applyRuntimeClass(api::PodShape& shape, const PodDefaults& defaults, std::string& problem) {
  if (shape.runtimeClassName.empty() || !defaults.runtimeClass) return;
  const auto runtimeClass = defaults.runtimeClass(shape.runtimeClassName);
  if (!runtimeClass) {
    problem = "RuntimeClass " + shape.runtimeClassName + " does not exist";
    return;
  }
  for (const auto& [key, value] : runtimeClass->scheduling.nodeSelector) {
    if (shape.nodeSelector.emplace(key, value).first->second != value) {
      problem = "its node selector and its RuntimeClass disagree on " + key;
    }
  }
  const auto& added = runtimeClass->scheduling.tolerations;
  shape.tolerations.insert(shape.tolerations.end(), added.begin(), added.end());
}

}  // namespace

api::PodViewPtr createdPod(const api::PodView& podTemplate, const PodDefaults& defaults,
                           const StringMap& peer, const std::string& standIn) {
  const api::PodShape& given = *podTemplate.shape;
  std::string problem;
  api::PodShape shape{.containers = {{.resources = {podRequests(given, defaults, problem)}}},
                      .runtimeClassName = given.runtimeClassName,
                      .nodeSelector = given.nodeSelector,
                      .requiredNodeAffinity = given.requiredNodeAffinity,
                      .tolerations = given.tolerations};
  applyRuntimeClass(shape, defaults, problem);
  api::PodView pod = podTemplate;
  pod.shape = std::make_shared<const api::PodShape>(std::move(shape));
  addJobLabels(pod, peer, standIn);
  if (!problem.empty()) {
    api::PodConstraints constraints = *pod.constraints;
    constraints.unknown = "would be refused by the API server: " + problem;
    pod.constraints = std::make_shared<const api::PodConstraints>(std::move(constraints));
  }
  return std::make_shared<const api::PodView>(std::move(pod));
}

}  // namespace muster::fit
