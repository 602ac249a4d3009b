#include "dashboard/routes.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/insight.h"
#include "api/well_known.h"
#include "base/names.h"
#include "dashboard/gate.h"
#include "dashboard/history.h"
#include "dashboard/reclaim.h"
#include "dashboard/rows.h"
#include "dashboard/usage.h"
#include "kube/status.h"

namespace muster::dashboard {
namespace {

std::string parameter(const Call& call, std::string_view name) {
  return std::string(lookup(call.request.query, name));
}

// `scope` is the namespace that the page shows, or empty. `namespace` is that of one object.
View& viewOf(const Call& call) {
  return call.viewer.view(parameter(call, "scope"));
}

Key objectOf(const Call& call) {
  return {parameter(call, "namespace"), parameter(call, "name")};
}

std::string pathOf(const char* group, const char* version, std::string_view plural,
                   const Key& key) {
  return fmt::format("/apis/{}/{}{}{}/{}/{}", group, version, key.ns.empty() ? "" : "/namespaces/",
                     key.ns, plural, key.name);
}

void relay(const Call& call, const std::string& path) {
  call.viewer.get(path, [respond = call.respond](kube::Reply reply) {
    if (reply.ok()) return respond({.body = std::move(reply.body)});
    const bool plain = reply.code == 403 || reply.code == 404;
    respond(refusal(plain ? reply.code : 502, kube::describe(reply)));
  });
}

void sendChanges(const Call& call) {
  call.respond({.body = viewOf(call).changesSince(parameter(call, "cursor"))});
}

void sendWorkload(const Call& call) {
  const char* group = api::kWorkloads.group.c_str();
  const char* version = viewOf(call).cluster().servedVersion(group, {"v1beta2", "v1beta1"});
  relay(call, pathOf(group, version ? version : "v1beta2", "workloads", objectOf(call)));
}

void sendEvents(const Call& call) {
  const Key key = objectOf(call);
  relay(call, fmt::format("/api/v1/namespaces/{}/events?limit=200&fieldSelector={}", key.ns,
                          net::percentEncode("involvedObject.kind=Workload,involvedObject.name=" +
                                             key.name)));
}

void sendExplanation(const Call& call) {
  relay(call, pathOf(api::insight::kGroup, api::insight::kVersion,
                     api::insight::kExplanations.plural, objectOf(call)));
}

void sendLine(const Call& call) {
  const Key key = objectOf(call);
  const char* group = api::visibility::kGroup;
  const char* version = viewOf(call).cluster().servedVersion(group, {"v1beta2", "v1beta1"});
  if (version == nullptr) return call.respond(refusal(404, "the cluster has no visibility API"));
  relay(call, pathOf(group, version, key.ns.empty() ? "clusterqueues" : "localqueues", key) +
                  "/pendingworkloads?limit=500");
}

void sendPods(const Call& call) {
  const View& view = viewOf(call);
  const insight::Verdict* verdict = view.verdictOf(objectOf(call));
  if (verdict == nullptr) return call.respond(refusal(404, "there is no such Workload"));
  call.respond({.body = serialize(podsJson(*verdict, view.picture()))});
}

void sendHistory(const Call& call, const std::string& query,
                 std::function<Json(const prom::Answer&)> read) {
  const auto span = parseDuration(parameter(call, "span"));
  if (!span || *span < std::chrono::minutes(1) || *span > std::chrono::days(31))
    return call.respond(refusal(400, "span takes a duration from 1m to 744h"));
  if (call.viewer.telemetry() == nullptr) return call.respond(refusal(404, "no Prometheus is set"));
  call.viewer.range(query, *span,
                    [read = std::move(read), respond = call.respond](const auto& answer) {
                      respond(answer ? net::ServerResponse{.body = serialize(read(*answer))}
                                     : refusal(502, answer.error().message));
                    });
}

// Prometheus does not know the viewer, who gets sums only over what they may list.
void sendTotalsHistory(const Call& call) {
  const View& view = viewOf(call);
  if (view.cluster().standingOf(api::kWorkloads) != Standing::Live)
    return call.respond(refusal(403, "this takes the permission to list and watch Workloads"));
  const bool withQuota = view.cluster().standingOf(api::kClusterQueues) == Standing::Live;
  sendHistory(call, totalsQuery(parameter(call, "resource"), view.ns(), withQuota), totalsJson);
}

void sendLoadHistory(const Call& call) {
  const Key key = objectOf(call);
  const insight::Verdict* verdict = viewOf(call).verdictOf(key);
  const auto pods = verdict ? boundPodsOf(*verdict) : std::vector<std::string>();
  if (pods.empty()) return call.respond({.body = "{}"});
  sendHistory(call, loadQuery(key.ns, pods),
              [key, pods](const prom::Answer& answer) { return loadJson(answer, key.ns, pods); });
}

void startErrand(const Call& call,
                 net::ServerResponse (*work)(const survey::AuditSetup&, const Json&), Json order) {
  call.errands.start(
      call.viewer, parameter(call, "scope"),
      [work, order = std::move(order)](const auto& setup) { return work(setup, order); },
      call.respond);
}

template <net::ServerResponse (*work)(const survey::AuditSetup&, const Json&)>
void takeOrder(const Call& call) {
  auto order = parseJson(call.request.body);
  if (!order || !order->is_object())
    return call.respond(refusal(400, "the body must be a JSON object"));
  startErrand(call, work, *std::move(order));
}

void sendUsage(const Call& call) {
  startErrand(call, answerUsage, toJson(call.request.query));
}

struct Route {
  enum class Names { Nothing, Queue, Workload };

  const char* method;
  const char* path;
  void (*handle)(const Call&);
  Names names = Names::Nothing;
};

constexpr Route kRoutes[] = {
    {"GET", "/api/changes", sendChanges},
    {"GET", "/api/totals", sendTotalsHistory},
    {"GET", "/api/usage", sendUsage},
    {"GET", "/api/line", sendLine, Route::Names::Queue},
    {"GET", "/api/workload", sendWorkload, Route::Names::Workload},
    {"GET", "/api/events", sendEvents, Route::Names::Workload},
    {"GET", "/api/explanation", sendExplanation, Route::Names::Workload},
    {"GET", "/api/pods", sendPods, Route::Names::Workload},
    {"GET", "/api/load", sendLoadHistory, Route::Names::Workload},
    {"POST", "/api/plan", takeOrder<planReclaim>},
    {"POST", "/api/reclaim", takeOrder<carryOutReclaim>},
};

// These names go into paths as they are.
const char* faultInNames(const Call& call, Route::Names names) {
  const std::string scope = parameter(call, "scope");
  if (!scope.empty() && !isDnsLabel(scope)) return "that is not the name of a namespace";
  if (names == Route::Names::Nothing) return nullptr;
  const Key key = objectOf(call);
  if (!isDnsSubdomain(key.name)) return "that is not the name of an object";
  const bool fits = isDnsLabel(key.ns) || (key.ns.empty() && names == Route::Names::Queue);
  return fits ? nullptr : "that is not the name of a namespace";
}

}  // namespace

void route(const Call& call) {
  const auto* found = std::ranges::find_if(
      kRoutes, [&](const Route& each) { return call.request.path == each.path; });
  if (found == std::end(kRoutes)) return call.respond(refusal(404, "there is no such route"));
  if (call.request.method != found->method)
    return call.respond(refusal(405, fmt::format("this route takes {}", found->method)));
  if (const char* fault = faultInNames(call, found->names))
    return call.respond(refusal(400, fault));
  found->handle(call);
}

}  // namespace muster::dashboard
