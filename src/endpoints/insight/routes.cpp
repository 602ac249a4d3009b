#include "endpoints/insight/routes.h"

#include <fmt/format.h>

#include <span>

#include "api/insight.h"
#include "controllers/insight/chronicle.h"
#include "controllers/insight/proposals.h"
#include "controllers/insight/subject.h"
#include "endpoints/discovery.h"
#include "endpoints/insight/redaction.h"
#include "endpoints/usage.h"
#include "insight/explain/explain.h"

namespace muster::endpoints {
namespace {

namespace explain = insight::explain;

// Manifests are read on the state thread.
constexpr std::size_t kLargestPreview = std::size_t{1} << 20;

// Item by item, since a tree of 50,000 would take several times the memory of its text.
std::string estimatesText(explain::Outlook& outlook, const std::string& ns) {
  const api::Resource& kind = api::insight::kEstimates;
  std::string text =
      fmt::format(R"({{"kind":"{}List","apiVersion":"{}","metadata":{{}},"asOf":"{}","items":[)",
                  kind.kind, kind.apiVersion(), formatTime(outlook.picture().now));
  for (const explain::Row& row : explain::listEstimates(outlook, ns)) {
    if (!text.ends_with('[')) text += ',';
    text += serialize(toJson(row));
  }
  text += "]}\n";
  return text;
}

Result<JsonArray> manifestsIn(std::string_view body) {
  auto json = parseJson(body);
  if (!json || !json->is_object()) return Error{"the body must be a manifest or a List, in JSON"};
  if (asText(at(*json, "kind")) != "List") return JsonArray(1, *json);
  return items(at(*json, "items"));
}

struct InsightApi {
  // Each gets a caller who may use that resource, and the namespace and name from the path.
  using Serve = void (InsightApi::*)(const SharedRequest&, const Key&, const net::Respond&) const;

  void listEstimates(const SharedRequest& request, const Key& key,
                     const net::Respond& respond) const {
    for (const char* option : {"watch", "labelSelector", "fieldSelector"}) {
      const std::string_view value = lookup(request->query, option);
      if (value.empty() || value == "false") continue;
      return respond(failure(400, "BadRequest", fmt::format("estimates take no {}", option)));
    }
    const auto work = [ns = key.ns, respond](explain::Outlook& outlook) {
      respond({.body = estimatesText(outlook, ns)});
    };
    desk.ask([work](const controllers::Chronicle&, Time) { return Desk::Task{work}; }, respond);
  }

  void getExplanation(const SharedRequest& request, const Key& key,
                      const net::Respond& respond) const {
    const std::size_t cut = key.name.find(api::insight::kKindSeparator);
    const std::string kind = cut == std::string::npos ? "" : key.name.substr(0, cut);
    const Key asked{key.ns, key.name.substr(cut + 1)};
    const auto prepare = [*this, request, respond, kind, asked](
                             const controllers::Chronicle& chronicle, Time now) -> Desk::Task {
      auto subject = controllers::findSubject(plane.cluster(), config, kind, asked, now);
      if (!subject) {
        respond(failure(404, "NotFound", subject.error().message));
        return {};
      }
      const explain::WorkloadPtr workload = subject->workload;
      if (workload) subject->formerPreemptor = chronicle.formerPreemptorOf(*workload);
      return {[*this, request, respond, found = *subject](explain::Outlook& outlook) {
                redactFor(request, reports, {explain::explainSubject(outlook, found)},
                          [respond](JsonArray one) { respond({.body = serialize(one.front())}); });
              },
              workload ? workload->metadata.key : Key()};
    };
    desk.ask(prepare, respond);
  }

  void createPreview(const SharedRequest& request, const Key& key,
                     const net::Respond& respond) const {
    if (request->body.size() > kLargestPreview) {
      return respond(failure(413, "RequestEntityTooLarge", "a preview takes at most 1 MiB"));
    }
    const auto prepare = [*this, request, respond, ns = key.ns](const controllers::Chronicle&,
                                                                Time now) -> Desk::Task {
      auto manifests = manifestsIn(request->body);
      auto proposals =
          manifests ? controllers::propose(plane.cluster(), config, ns, *std::move(manifests), now)
                    : manifests.error();
      if (!proposals) {
        respond(failure(400, "BadRequest", proposals.error().message));
        return {};
      }
      return {[*this, request, respond, given = *std::move(proposals)](explain::Outlook& outlook) {
        answerPreview(outlook, given, request, respond);
      }};
    };
    desk.ask(prepare, respond);
  }

  void answerPreview(const explain::Outlook& outlook, const controllers::Proposals& proposals,
                     const SharedRequest& request, const net::Respond& respond) const {
    explain::Outlook then = outlook.with(proposals.jobs);
    std::vector<explain::Explanation> all;
    all.reserve(proposals.jobs.size());
    for (const explain::Proposal& job : proposals.jobs) {
      all.push_back(explain::explainSubject(then, job.subject));
    }
    redactFor(request, reports, std::move(all),
              [respond, warnings = proposals.warnings](JsonArray list) {
                JsonObject answer{{"apiVersion", api::insight::kPreviews.apiVersion()},
                                  {"kind", api::insight::kPreviews.kind}};
                answer["warnings"] = JsonArray(warnings.begin(), warnings.end());
                answer["explanations"] = std::move(list);
                respond({.body = serialize(std::move(answer))});
              });
  }

  Reports& reports;
  Desk& desk;
  const controllers::ControlPlane& plane;
  const api::Config& config;
};

struct InsightRoute {
  const api::Resource& resource;
  std::string verb;
  InsightApi::Serve serve;
};

const std::vector<InsightRoute>& insightRoutes() {
  static const std::vector<InsightRoute> kAll{
      {api::insight::kEstimates, "list", &InsightApi::listEstimates},
      {api::insight::kExplanations, "get", &InsightApi::getExplanation},
      {api::insight::kPreviews, "create", &InsightApi::createPreview}};
  return kAll;
}

Json insightResources() {
  JsonArray resources;
  for (const InsightRoute& route : insightRoutes()) {
    resources.push_back(JsonObject{{"name", route.resource.plural},
                                   {"singularName", net::lowerCase(route.resource.kind)},
                                   {"namespaced", true},
                                   {"kind", route.resource.kind},
                                   {"verbs", JsonArray(1, Json(route.verb))}});
  }
  return versionDiscovery(api::insight::kEstimates.apiVersion(), std::move(resources));
}

// `parts` is the path after the version. Only a list may go without a namespace.
std::optional<Key> keyInPath(const InsightRoute& route, std::span<const std::string_view> parts) {
  Key key;
  if (parts.size() > 2 && parts[0] == "namespaces") {
    key.ns = parts[1];
    parts = parts.subspan(2);
  }
  const bool named = route.verb == "get";
  if (parts.size() != (named ? 2U : 1U) || parts[0] != route.resource.plural) return std::nullopt;
  if (named) key.name = parts[1];
  return key.ns.empty() && route.verb != "list" ? std::nullopt : std::optional(key);
}

}  // namespace

void addInsight(Router& router, Reports& reports, Desk& desk,
                const controllers::ControlPlane& plane, const api::Config& config) {
  const std::string root = fmt::format("/apis/{}", api::insight::kGroup);
  const InsightApi served{reports, desk, plane, config};
  router.add(root, [served, root](net::ServerRequest given, net::Respond respond) {
    if (serveUsage(given, respond, served.reports, served.plane)) return;
    const auto request = std::make_shared<const net::ServerRequest>(std::move(given));
    const auto parts = net::splitOn('/', std::string_view(request->path).substr(root.size()));
    const bool known = parts.empty() || parts[0] == api::insight::kVersion;
    if (known && parts.size() <= 1) {
      const Json document = parts.empty()
                                ? groupDiscovery(api::insight::kGroup, {api::insight::kVersion})
                                : insightResources();
      return served.reports.serveFixed(*request, {.path = request->path}, std::move(respond),
                                       {.body = serialize(document)});
    }
    for (const InsightRoute& route : insightRoutes()) {
      const auto key = known ? keyInPath(route, std::span(parts).subspan(1)) : std::nullopt;
      if (!key) continue;
      const api::Resource& kind = route.resource;
      return served.reports.guard(
          *request, {kind.group, kind.version, kind.plural, "", *key, "", route.verb},
          std::move(respond), [served, request, &route, key = *key](const net::Respond& allowed) {
            (served.*route.serve)(request, key, allowed);
          });
    }
    respond(failure(404, "NotFound", "the server could not find the requested resource"));
  });
}

}  // namespace muster::endpoints
