#include "kube/insight_client.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/meta.h"
#include "api/well_known.h"

namespace muster::kube {
namespace {

Result<Json> insightIn(const Reply& reply) {
  if (!reply.ok()) return Error{describeInsightFailure(reply)};
  auto json = parseJson(reply.body);
  if (json && json->is_object()) return json;
  return Error{"the answer is not a Kubernetes object: check the server's address"};
}

Reply askAbout(Session& session, const std::string& ns, std::string subject) {
  std::ranges::replace(subject, '/', api::insight::kKindSeparator);
  return session.send({.resource = api::insight::kExplanations, .key = {ns, subject}});
}

// muster forgets a pod once it has ended, but the pod still says whose it was. Empty if it does
// not.
std::string subjectBehindPod(Session& session, const std::string& ns, std::string_view subject) {
  const std::size_t slash = subject.find('/');
  const std::string kind = net::lowerCase(subject.substr(0, slash));
  if (slash == std::string_view::npos || (kind != "pod" && kind != "pods" && kind != "po"))
    return "";
  const auto pod =
      session.fetch({.resource = api::kPods, .key = {ns, std::string(subject.substr(slash + 1))}});
  if (!pod) return "";
  const api::ObjectMeta meta = api::readMetadata(*pod);
  const std::string_view workload = lookup(meta.annotations, api::annotations::kWorkload);
  if (!workload.empty() || meta.controller() == nullptr) return std::string(workload);
  return meta.controller()->kind + "/" + meta.controller()->name;
}

// Only kube-scheduler knows why an admitted pod has no node, and only those who may read the pod
// are to hear it.
void addSchedulersWord(Session& session, const std::string& ns, Json& explanation) {
  constexpr int kMostPodsRead = 500;
  const std::string selector(asText(at(explanation, "podSelector")));
  if (selector.empty()) return;
  const auto pods = session.fetch({.verb = Verb::List,
                                   .resource = api::kPods,
                                   .key = {ns, ""},
                                   .labelSelector = selector,
                                   .fieldSelector = "status.phase=Pending",
                                   .limit = kMostPodsRead});
  if (!pods) return;
  for (const Json& pod : items(at(*pods, "items"))) {
    const Json& workload = at(pod, "metadata", "annotations", api::annotations::kWorkload);
    if (!workload.is_null() && workload != at(explanation, "workload")) continue;
    for (const Json& condition : items(at(pod, "status", "conditions"))) {
      if (asText(at(condition, "reason")) != "Unschedulable") continue;
      ensure(explanation, "reason") = "Machine";
      ensure(explanation, "message") =
          fmt::format("It has its quota, but no node takes pod {}: {}",
                      asText(at(pod, "metadata", "name")), asText(at(condition, "message")));
      return;
    }
  }
}

}  // namespace

Result<Json> fetchEstimates(Session& session, const std::string& ns) {
  return insightIn(
      session.send({.verb = Verb::List, .resource = api::insight::kEstimates, .key = {ns, ""}}));
}

Result<Json> fetchExplanation(Session& session, const std::string& ns, std::string_view subject) {
  Reply reply = askAbout(session, ns, std::string(subject));
  if (reply.code == 404) {
    std::string owner = subjectBehindPod(session, ns, subject);
    if (!owner.empty()) reply = askAbout(session, ns, std::move(owner));
  }
  Result<Json> explanation = insightIn(reply);
  if (explanation) addSchedulersWord(session, ns, *explanation);
  return explanation;
}

std::string describeInsightFailure(const Reply& reply) {
  const Status status = readStatus(reply);
  if (status.kindMissing) {
    return fmt::format(
        "the cluster does not serve {}: an administrator must install or upgrade muster",
        api::insight::kGroup);
  }
  // The API server's own word for an aggregated API that it cannot reach comes without a Status.
  if (reply.code == 503 && status.reason.empty()) {
    return fmt::format("muster does not answer ({}): check that it runs, with `muster doctor`",
                       status.message);
  }
  if (reply.code == 403) {
    return status.message + "; the role kueue-batch-user-role allows it, and so does view";
  }
  const bool plain = reply.code == 400 || reply.code == 404 || reply.code == 422;
  return plain && !status.message.empty() ? status.message : describe(reply);
}

}  // namespace muster::kube
