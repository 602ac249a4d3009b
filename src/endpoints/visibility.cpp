#include "endpoints/visibility.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "api/well_known.h"
#include "controllers/views/pending.h"
#include "endpoints/discovery.h"

namespace muster::endpoints {
namespace {

constexpr const char* kPendingSubresource = "pendingworkloads";
constexpr const char* kSummaryKind = "PendingWorkloadsSummary";
constexpr std::size_t kDefaultPageSize = 1000;
constexpr std::size_t kLargestPageSize = 100'000;

std::string visibilityVersion(std::string_view version) {
  return fmt::format("{}/{}", api::visibility::kGroup, version);
}

Json visibilityResources(std::string_view version) {
  JsonArray resources;
  for (const api::Resource& queue : {api::kClusterQueues, api::kLocalQueues}) {
    resources.push_back(JsonObject{{"name", queue.plural},
                                   {"singularName", net::lowerCase(queue.kind)},
                                   {"namespaced", queue.namespaced},
                                   {"kind", queue.kind},
                                   {"verbs", JsonArray()}});
    resources.push_back(JsonObject{{"name", queue.plural + "/" + kPendingSubresource},
                                   {"singularName", ""},
                                   {"namespaced", queue.namespaced},
                                   {"kind", kSummaryKind},
                                   {"verbs", JsonArray(1, "get")}});
  }
  return versionDiscovery(visibilityVersion(version), std::move(resources));
}

// `parts` is the path after the group: a version, then a queue's pending Workloads.
std::optional<kube::Reading> queueReading(const std::vector<std::string_view>& parts) {
  const bool local = parts.size() == 6 && parts[1] == "namespaces" && parts[3] == "localqueues";
  const bool shared = parts.size() == 4 && parts[1] == "clusterqueues";
  if (!(local || shared) || parts.back() != kPendingSubresource) return std::nullopt;
  return kube::Reading{api::visibility::kGroup,
                       std::string(parts[0]),
                       std::string(parts[parts.size() - 3]),
                       kPendingSubresource,
                       {std::string(local ? parts[2] : ""), std::string(parts[parts.size() - 2])}};
}

Result<std::size_t> countParameter(const net::ServerRequest& request, const char* name) {
  const std::string_view text = lookup(request.query, name);
  std::size_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (text.empty() || (parsed.ec == std::errc() && parsed.ptr == text.data() + text.size()))
    return value;
  return Error{fmt::format("{} must be a whole number, 0 or more", name)};
}

Result<controllers::PendingQuery> pendingQuery(const net::ServerRequest& request,
                                               const Key& queue) {
  const auto offset = countParameter(request, "offset");
  const auto limit = countParameter(request, "limit");
  if (!offset || !limit) return (offset ? limit : offset).error();
  return controllers::PendingQuery{
      queue, *offset, *limit == 0 ? kDefaultPageSize : std::min(*limit, kLargestPageSize)};
}

Json pendingItemJson(const controllers::PendingItem& item) {
  const api::ObjectMeta& meta = item.workload->metadata;
  JsonObject metadata{{"name", meta.key.name},
                      {"namespace", meta.key.ns},
                      {"creationTimestamp", formatTime(meta.creationTimestamp)}};
  JsonArray owners;
  for (const api::OwnerReference& owner : meta.ownerReferences) {
    owners.push_back(JsonObject{{"apiVersion", owner.apiVersion},
                                {"kind", owner.kind},
                                {"name", owner.name},
                                {"uid", owner.uid.text}});
  }
  if (!owners.empty()) metadata["ownerReferences"] = std::move(owners);
  return JsonObject{{"metadata", std::move(metadata)},
                    {"priority", item.place.priority},
                    {"localQueueName", item.place.localQueue},
                    {"positionInClusterQueue", item.place.positionInClusterQueue},
                    {"positionInLocalQueue", item.place.positionInLocalQueue}};
}

// Item by item, since a tree of 100,000 would take several times the memory of its text.
std::string summaryText(std::string_view version,
                        const std::vector<controllers::PendingItem>& page) {
  std::string text = fmt::format(R"({{"kind":"{}","apiVersion":"{}","metadata":{{}},"items":[)",
                                 kSummaryKind, visibilityVersion(version));
  for (const controllers::PendingItem& item : page) {
    if (&item != &page.front()) text += ',';
    text += serialize(pendingItemJson(item));
  }
  text += "]}\n";
  return text;
}

Reports::Render takePending(const controllers::ControlPlane& plane, const api::Config& config,
                            const std::string& version, const controllers::PendingQuery& query) {
  if (!plane.synced()) {
    return [] {
      return failure(503, "ServiceUnavailable", "muster is still reading the cluster: try again");
    };
  }
  auto page = controllers::pendingPage(plane, config, query);
  if (!page) {
    return [queue = query.queue] {
      return failure(404, "NotFound",
                     fmt::format("there is no {} {}",
                                 queue.ns.empty() ? "ClusterQueue" : "LocalQueue", queue.text()));
    };
  }
  return [version,
          items = std::make_shared<const std::vector<controllers::PendingItem>>(std::move(*page))] {
    return net::ServerResponse{.body = summaryText(version, *items)};
  };
}

}  // namespace

void addVisibility(Router& router, Reports& reports, const controllers::ControlPlane& plane,
                   const api::Config& config) {
  if (!config.gate("VisibilityOnDemand")) return;
  const std::string root = fmt::format("/apis/{}", api::visibility::kGroup);
  router.add(root, [&, root](const net::ServerRequest& request, net::Respond respond) {
    const auto parts = net::splitOn('/', std::string_view(request.path).substr(root.size()));
    const auto& versions = api::visibility::kVersions;
    const bool served = parts.empty() || std::ranges::find(versions, parts[0]) != versions.end();
    if (served && parts.size() <= 1) {
      const Json document = parts.empty() ? groupDiscovery(api::visibility::kGroup,
                                                           {versions.begin(), versions.end()})
                                          : visibilityResources(parts[0]);
      return reports.serveFixed(request, {.path = request.path}, std::move(respond),
                                {.body = serialize(document)});
    }
    const auto reading = served ? queueReading(parts) : std::nullopt;
    if (!reading)
      return respond(failure(404, "NotFound", "the server could not find the requested resource"));
    const auto query = pendingQuery(request, reading->key);
    if (!query) {
      return reports.serveFixed(request, *reading, std::move(respond),
                                failure(400, "BadRequest", query.error().message));
    }
    reports.serve(request, *reading, std::move(respond),
                  [&plane, &config, version = reading->version, page = *query] {
                    return takePending(plane, config, version, page);
                  });
  });
}

}  // namespace muster::endpoints
