#include "endpoints/metrics_api/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/codec.h"
#include "api/metrics_groups.h"
#include "base/quantity.h"
#include "endpoints/router.h"

namespace muster::endpoints::hpa {
namespace {

std::string groupVersionOf(api::MetricsGroup group, std::string_view version) {
  return fmt::format("{}/{}", api::nameOf(group), version);
}

}  // namespace

std::string quantityText(double value) {
  constexpr double kLargest = 1e15;
  // 0.714 may be stored as a little less.
  const double milli = std::clamp(value, -kLargest, kLargest) * 1000 + std::copysign(1e-6, value);
  return Quantity::milli(static_cast<std::int64_t>(milli)).text();
}

net::ServerResponse listAnswer(const Request& request, std::string_view kind, JsonArray entries) {
  JsonObject list{{"kind", kind}, {"apiVersion", groupVersionOf(request.group, request.version)}};
  list["metadata"].emplace_object();
  list["items"] = std::move(entries);
  return {.body = serialize(Json(std::move(list)))};
}

net::ServerResponse customAnswer(const Request& request, const api::Resource& kind,
                                 const Values& values, Time now) {
  if (values.empty() && request.name != kEveryObject) return metricNotFound(request);
  const Json selector = request.series == LabelSelector() ? Json() : api::toJson(request.series);
  Json item;
  ensure(item, "describedObject", "kind") = kind.kind;
  ensure(item, "describedObject", "apiVersion") = kind.apiVersion();
  if (kind.namespaced) ensure(item, "describedObject", "namespace") = request.ns;
  ensure(item, "timestamp") = formatTime(now);
  if (request.version == "v1beta1") {
    ensure(item, "metricName") = request.metric;
    ensure(item, "selector") = selector;
  } else {
    ensure(item, "metric", "name") = request.metric;
    ensure(item, "metric", "selector") = selector;
  }
  JsonArray entries;
  for (const auto& [name, value] : values) {
    ensure(item, "describedObject", "name") = name;
    ensure(item, "value") = quantityText(value);
    entries.push_back(item);
  }
  return listAnswer(request, "MetricValueList", std::move(entries));
}

net::ServerResponse externalAnswer(const Request& request,
                                   const std::vector<promql::Sample>& samples, Time now) {
  JsonArray entries;
  for (const promql::Sample& sample : samples) {
    entries.push_back(JsonObject{{"metricName", request.metric},
                                 {"metricLabels", muster::toJson(sample.labels)},
                                 {"timestamp", formatTime(now)},
                                 {"value", quantityText(sample.value)}});
  }
  return listAnswer(request, "ExternalMetricValueList", std::move(entries));
}

net::ServerResponse metricNotFound(const Request& request, std::string_view why) {
  std::string message = "the server could not find the metric " + request.metric;
  if (!request.resource.empty()) message += " for " + request.resource;
  if (!request.name.empty() && request.name != kEveryObject) message += " " + request.name;
  if (!why.empty()) message.append(": ").append(why);
  return failure(404, "NotFound", message);
}

net::ServerResponse fetchFailed(const Error& error) {
  return failure(500, "InternalError", "unable to fetch metrics: " + error.message);
}

net::ServerResponse groupDocument(api::MetricsGroup group) {
  JsonArray versions;
  for (const std::string& version : api::versionsOf(group)) {
    versions.push_back(
        JsonObject{{"groupVersion", groupVersionOf(group, version)}, {"version", version}});
  }
  const Json document = JsonObject{{"kind", "APIGroup"},
                                   {"apiVersion", "v1"},
                                   {"name", api::nameOf(group)},
                                   {"versions", versions},
                                   {"preferredVersion", versions.front()}};
  return {.body = serialize(document)};
}

net::ServerResponse versionDocument(api::MetricsGroup group, std::string_view version,
                                    const std::vector<Listed>& entries) {
  JsonArray resources;
  for (const Listed& entry : entries) {
    JsonArray verbs(1, "get");
    const char* kind =
        group == api::MetricsGroup::Custom ? "MetricValueList" : "ExternalMetricValueList";
    if (group == api::MetricsGroup::Resource) {
      kind = entry.namespaced ? "PodMetrics" : "NodeMetrics";
      verbs.emplace_back("list");
    }
    resources.push_back(JsonObject{{"name", entry.name},
                                   {"singularName", ""},
                                   {"namespaced", entry.namespaced},
                                   {"kind", kind},
                                   {"verbs", verbs}});
  }
  const Json document = JsonObject{{"kind", "APIResourceList"},
                                   {"apiVersion", "v1"},
                                   {"groupVersion", groupVersionOf(group, version)},
                                   {"resources", std::move(resources)}};
  return {.body = serialize(document)};
}

}  // namespace muster::endpoints::hpa
