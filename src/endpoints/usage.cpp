#include "endpoints/usage.h"

#include <fmt/core.h>

#include "api/insight.h"
#include "controllers/usage/accountant.h"
#include "endpoints/router.h"
#include "insight/usage/statement.h"

namespace muster::endpoints {
namespace {

Reports::Render usageFailure(const char* message) {
  return [message] { return failure(503, "ServiceUnavailable", message); };
}

Reports::Render takeUsage(const controllers::ControlPlane& plane, insight::UsageScope scope) {
  const controllers::Accountant* accountant = plane.accountant();
  if (accountant == nullptr)
    return usageFailure("muster keeps no records, since usage.interval is 0s");
  if (!plane.synced() || !accountant->cache().synced()) {
    return usageFailure("muster has not read the cluster and its records yet");
  }
  plane.cluster().localQueues.forEachIn(scope.ns, [&](const api::LocalQueue& queue) {
    scope.clusterQueues.insert(queue.spec.clusterQueue);
  });
  return [view = std::make_shared<const controllers::UsageView>(accountant->view()), scope] {
    const insight::Statement statement = insight::statementOf(
        scope, view->records, view->spans, view->spansFrom, view->budgets, view->now);
    return net::ServerResponse{.body = insight::statementText(statement)};
  };
}

Result<insight::UsageScope> usageScope(const net::ServerRequest& request, std::string ns) {
  insight::UsageScope scope{.ns = std::move(ns)};
  for (const auto& [name, day] :
       {std::pair("since", &scope.since), std::pair("until", &scope.until)}) {
    if (!request.query.contains(name)) continue;
    const auto read = insight::parseDay(lookup(request.query, name));
    if (!read) return Error{fmt::format("{}: {}", name, read.error().message)};
    *day = *read;
  }
  return scope;
}

}  // namespace

bool serveUsage(const net::ServerRequest& request, net::Respond& respond, Reports& reports,
                const controllers::ControlPlane& plane) {
  // /apis/GROUP/VERSION[/namespaces/NAMESPACE]/usage
  const auto parts = net::splitOn('/', request.path);
  const bool namespaced = parts.size() == 6 && parts[3] == "namespaces";
  if ((parts.size() != 4 && !namespaced) || parts[2] != api::insight::kVersion ||
      parts.back() != insight::kUsageResource) {
    return false;
  }
  const kube::Reading reading{.group = api::insight::kGroup,
                              .version = api::insight::kVersion,
                              .resource = insight::kUsageResource,
                              .key = {std::string(namespaced ? parts[4] : ""), ""},
                              .verb = "list"};
  const auto scope = usageScope(request, reading.key.ns);
  if (scope) {
    reports.serve(request, reading, std::move(respond),
                  [&plane, wanted = *scope] { return takeUsage(plane, wanted); });
  } else {
    reports.serveFixed(request, reading, std::move(respond),
                       failure(400, "BadRequest", scope.error().message));
  }
  return true;
}

}  // namespace muster::endpoints
