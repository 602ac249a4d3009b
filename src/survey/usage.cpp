#include "survey/usage.h"

#include <fmt/core.h>

#include "api/config.h"
#include "api/insight.h"
#include "net/http.h"
#include "survey/installation.h"
#include "survey/survey.h"

namespace muster::survey {
namespace {

// The budgets and the namespace's queues are left out if they cannot be read.
std::vector<api::Budget> storedBudgets(kube::Session& session, insight::UsageScope& scope) {
  std::vector<api::Budget> all;
  const auto queues = session.list({.resource = api::kClusterQueues});
  if (!queues) return all;
  for (const Json& queue : *queues) {
    const auto budgets = api::readBudgets(api::readMetadata(queue));
    if (budgets) all.insert(all.end(), budgets->begin(), budgets->end());
  }
  if (const auto locals = session.list({.resource = api::kLocalQueues, .key = {scope.ns, ""}})) {
    for (const Json& local : *locals)
      scope.clusterQueues.emplace(asText(at(local, "spec", "clusterQueue")));
  }
  return all;
}

Result<Usage> readStoredUsage(kube::Session& session, insight::UsageScope scope,
                              const std::string& whyNotLive) {
  const auto maps = session.list({.resource = api::kConfigMaps,
                                  .key = {installedNamespace(session), ""},
                                  .labelSelector = insight::kUsageRecordLabel});
  if (!maps)
    return Error{
        fmt::format("{}; and the records cannot be read: {}", whyNotLive, maps.error().message)};
  if (maps->empty())
    return Error{whyNotLive + "; and there are no records, which only muster keeps"};
  insight::UsageRecords records;
  for (const Json& map : *maps) {
    records.push_back(std::make_shared<const insight::UsageRecord>(insight::readUsageRecord(map)));
  }
  const Time now = wallClock();
  const auto budgets = storedBudgets(session, scope);
  Usage usage = insight::statementOf(scope, records, {}, now, budgets, now);
  usage.asOf = std::min(insight::recordedThrough(records, now), now);
  usage.warnings.push_back(
      fmt::format("{}. Use after {} is left out", whyNotLive, formatTime(usage.asOf)));
  return usage;
}

}  // namespace

Result<Usage> readUsage(kube::Session& session, const std::string& ns, Time since, Time until) {
  const kube::Reply reply = session.get(
      fmt::format("/apis/{}/{}{}/{}?since={}&until={}", api::insight::kGroup,
                  api::insight::kVersion, ns.empty() ? "" : "/namespaces/" + net::percentEncode(ns),
                  insight::kUsageResource, insight::formatDay(since), insight::formatDay(until)));
  if (reply.ok()) return insight::readStatement(reply.body);
  if (reply.code == 403) {
    return Error{fmt::format(
        "reading usage is forbidden: it takes the permission `list` on {}.{} {}",
        insight::kUsageResource, api::insight::kGroup,
        ns.empty() ? "in all namespaces, or else -n NAMESPACE" : "in the namespace " + ns)};
  }
  if (reply.code != 404 && reply.code < 500) return Error{kube::describe(reply)};
  const std::string why = reply.code == 404 ? "the cluster does not serve muster's API for usage"
                                            : "muster gives no usage: " + kube::describe(reply);
  return readStoredUsage(session, {.ns = ns, .since = insight::dayOf(since), .until = until}, why);
}

std::string installedNamespace(kube::Session& session) {
  const auto ns = namespaceOfMuster(session);
  return ns ? *ns : api::kDefaultNamespace;
}

}  // namespace muster::survey
