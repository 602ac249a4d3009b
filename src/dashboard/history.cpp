#include "dashboard/history.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "gpu/attribution.h"

namespace muster::dashboard {
namespace {

// A former leader's series linger beside the new one's, so equal ones count once.
std::string sumOf(std::string_view series, std::string_view identity) {
  return fmt::format("sum(max by ({}) ({}))", identity, series);
}

// A scrape that does not honour labels renames the series' own namespace.
std::string inNamespace(std::string_view metric, const std::string& resource,
                        const std::string& ns) {
  const std::string open = fmt::format("{}{{resource={}", metric, promql::quote(resource));
  if (ns.empty()) return open + "}";
  return fmt::format(R"({0},exported_namespace={1}}} or {0},exported_namespace="",namespace={1}}})",
                     open, promql::quote(ns));
}

Json pointJson(double time, double value) {
  return JsonArray{static_cast<std::int64_t>(time), value};
}

}  // namespace

std::string totalsQuery(const std::string& resource, const std::string& ns, bool withQuota) {
  const auto own = [&](const char* metric) {
    return sumOf(inNamespace(metric, resource, ns), "namespace, exported_namespace, local_queue");
  };
  const auto kueue = [&](const char* metric) {
    return sumOf(inNamespace(metric, resource, ""), "cluster_queue, flavor");
  };
  std::string held = own("muster_gpus_held");
  if (ns.empty()) held += " or " + kueue("kueue_cluster_queue_resource_reservation");
  std::vector<std::string> lines{gpu::tagged(held, "held"),
                                 gpu::tagged(own("muster_gpus_running"), "running"),
                                 gpu::tagged(own("muster_gpus_busy"), "busy")};
  if (withQuota) lines.push_back(gpu::tagged(kueue("kueue_cluster_queue_nominal_quota"), "quota"));
  return fmt::to_string(fmt::join(lines, " or "));
}

Json totalsJson(const prom::Answer& answer) {
  JsonObject lines;
  for (const prom::Course& course : answer.courses) {
    JsonArray& points = lines[lookup(course.labels, gpu::kTagLabel)].emplace_array();
    for (const auto& [time, value] : course.points) points.push_back(pointJson(time, value));
  }
  return lines;
}

std::string loadQuery(const std::string& ns, const std::vector<std::string>& pods) {
  return gpu::queryFor({.metric = gpu::kUtilization, .ns = ns, .pods = pods});
}

Json loadJson(const prom::Answer& answer, const std::string& ns,
              const std::vector<std::string>& pods) {
  const std::set<std::string> names(pods.begin(), pods.end());
  std::map<double, std::vector<std::pair<const StringMap*, double>>> moments;
  for (const prom::Course& course : answer.courses) {
    const Key pod = gpu::podOf(course.labels);
    if (pod.ns != ns || !names.contains(pod.name)) continue;
    for (const auto& [time, value] : course.points)
      moments[time].emplace_back(&course.labels, value);
  }
  JsonArray points;
  for (const auto& [time, values] : moments) {
    std::vector<promql::Sample> samples;
    for (const auto& [labels, value] : values) samples.push_back({*labels, value});
    if (const auto mean =
            gpu::combine(gpu::kUtilization, gpu::readingsOf(gpu::kUtilization, samples)))
      points.push_back(pointJson(time, *mean));
  }
  return JsonObject{{"load", std::move(points)}};
}

}  // namespace muster::dashboard
