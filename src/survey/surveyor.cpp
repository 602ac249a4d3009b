#include "survey/surveyor.h"

#include <fmt/format.h>

#include <algorithm>

#include "insight/audit/links.h"
#include "kube/list_page.h"
#include "survey/discovery.h"
#include "survey/object_stream.h"

namespace muster::survey {
namespace {

std::string listFailure(const api::Resource& resource, const std::string& ns,
                        const kube::Reply& reply) {
  const std::string what = resource.plural + (resource.group.empty() ? "" : "." + resource.group);
  if (reply.code != 403) return fmt::format("cannot list {}: {}", what, kube::describe(reply));
  const bool everywhere = resource.namespaced && ns.empty();
  return fmt::format("listing {} is forbidden: it takes the permission `list` on {} {}", what, what,
                     everywhere            ? "in all namespaces, or else -n NAMESPACE"
                     : resource.namespaced ? "in the namespace " + ns
                                           : "at the cluster scope");
}

}  // namespace

Result<Survey> ClusterSurveyor::survey(const std::string& ns) {
  auto survey = readWorkloadsAndPods(ns);
  if (survey) readQuotaAndNodes(ns, *survey);
  return survey;
}

// A node that has died since can only add findings, so only those that had died are read again.
Result<Survey> ClusterSurveyor::surveyAgain(const std::string& ns,
                                            const insight::Evidence& earlier) {
  auto survey = readWorkloadsAndPods(ns);
  if (!survey || !earlier.has(api::kNodes)) return survey;
  insight::Evidence& evidence = survey->evidence;
  evidence.nodes = earlier.nodes;
  evidence.complete.insert(insight::GroupKind::of(api::kNodes));
  std::set<std::string> suspects;
  for (const auto& pod : evidence.pods) {
    const bool suspect = earlier.deadNode(pod->node) != nullptr || pod->overdue(evidence.now);
    if (suspect && !pod->node.empty()) suspects.insert(pod->node);
  }
  for (const std::string& name : suspects) {
    const kube::Reply reply = session_.send({.verb = kube::Verb::List,
                                             .resource = api::kNodes,
                                             .fieldSelector = "metadata.name=" + name});
    auto found = parseJson(reply.body);
    if (!reply.ok() || !found) return Error{listFailure(api::kNodes, "", reply)};
    evidence.nodes.erase(name);
    for (Json node : items(at(*found, "items"))) {
      kube::stampKind(node, api::kNodes);
      evidence.add(node, accelerators_);
    }
  }
  return survey;
}

Result<Survey> ClusterSurveyor::readWorkloadsAndPods(const std::string& ns) {
  Survey survey;
  survey.evidence.now = wallClock();
  survey.evidence.everyWorkload = everyWorkload_;
  const auto podFailure = list(api::kPods, ns, survey.evidence);
  if (const auto read = readWorkloads(ns, survey.evidence); !read) return read.error();
  if (podFailure) {
    survey.warnings.push_back(podFailure->message + ". Admitted Workloads get no verdict");
  } else {
    readOwners(ns, survey);
  }
  return survey;
}

// While the controller is down, only the version in which they are stored can be read.
Result<> ClusterSurveyor::readWorkloads(const std::string& ns, insight::Evidence& evidence) {
  Error error{"the cluster has no Workloads: neither muster nor Kueue is installed in it"};
  for (const char* version : {"v1beta2", "v1beta1"}) {
    workloads_.version = version;
    const auto failure = list(workloads_, ns, evidence);
    if (!failure) return {};
    if (failure->code != 404) error.message = failure->message;
    if (failure->code != 404 && failure->code != 500) break;
  }
  return error;
}

void ClusterSurveyor::readOwners(const std::string& ns, Survey& survey) {
  std::set<insight::GroupKind> tried;
  for (bool more = true; std::exchange(more, false);) {
    for (const auto& [kind, apiVersion] : insight::unreadOwnerKinds(survey.evidence)) {
      if (!tried.insert(kind).second) continue;
      more = true;
      const auto resource =
          resourceIn(session_.get(discoveryPath(apiVersion)), apiVersion, kind.kind);
      const auto failure =
          resource ? list(*resource, ns, survey.evidence) : Failure{0, resource.error().message};
      if (failure) {
        survey.warnings.push_back(
            fmt::format("{}. Owners of the kind {} are not checked", failure->message, kind.kind));
      }
    }
  }
}

void ClusterSurveyor::readQuotaAndNodes(const std::string& ns, Survey& survey) {
  const auto read = [&](api::Resource resource, std::string_view loss) {
    if (resource.group == workloads_.group) resource.version = workloads_.version;
    const auto failure = list(resource, ns, survey.evidence);
    if (failure && failure->code != 404)
      survey.warnings.push_back(fmt::format("{}. {}", failure->message, loss));
  };
  read(api::kLocalQueues, "Queues are shown as their Workloads name them");
  read(api::kClusterQueues, "Quota is not shown");
  if (survey.evidence.has(api::kClusterQueues))
    read(api::kCohorts, "The total quota leaves out that of Cohorts");
  const auto hasChecks = [](const auto& queue) {
    return !queue.second.spec.admissionChecksStrategy.admissionChecks.empty();
  };
  if (std::ranges::any_of(survey.evidence.clusterQueues, hasChecks))
    read(api::kMultiKueueClusters, "Whether worker clusters are connected is not shown");
  read(api::kNodes, "Allocatable GPUs and dead nodes are not shown");
  if (std::ranges::any_of(survey.evidence.pods,
                          [](const auto& pod) { return pod->role->hasClaims; })) {
    read(insight::kResourceClaims, "Unqueued pods that claim their GPUs are not shown");
  }
}

std::optional<ClusterSurveyor::Failure> ClusterSurveyor::list(const api::Resource& resource,
                                                              const std::string& ns,
                                                              insight::Evidence& evidence) {
  const auto kind = insight::GroupKind::of(resource);
  Progress progress(resource.plural);
  const auto object = [&](Json& item) {
    progress.countOne();
    evidence.add(item, accelerators_);
  };
  const auto take = [&](const kube::Reply& reply) {
    std::optional<std::string> next;
    const auto listEnded = [&](const Json& head, std::size_t) {
      next = asText(at(head, "metadata", "continue"));
    };
    std::string_view body = reply.body;
    const Result<> read = streamJson([&] { return std::exchange(body, {}); },
                                     {object, listEnded, insight::Evidence::ignores});
    return read ? next : std::nullopt;
  };
  const std::optional<kube::Reply> failed = session_.forEachPage(
      {.resource = resource, .key = {ns, ""}}, take, [&] { evidence.forget(kind); });
  if (!failed) {
    evidence.complete.insert(kind);
    return std::nullopt;
  }
  evidence.forget(kind);
  if (!failed->ok()) return Failure{failed->code, listFailure(resource, ns, *failed)};
  return Failure{failed->code,
                 fmt::format("cannot list {}: the answer is not a whole list", resource.plural)};
}

}  // namespace muster::survey
