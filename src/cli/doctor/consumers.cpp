#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "api/metrics_groups.h"
#include "cli/doctor/checks.h"
#include "install/objects.h"

namespace muster::cli::doctor {
namespace {

const api::Resource kHorizontalAutoscalers{"autoscaling", "v2", "HorizontalPodAutoscaler",
                                           "horizontalpodautoscalers", true};

void checkApiService(Visit& visit, const std::string& name) {
  const std::string link = "APIService " + name;
  const kube::Reply reply =
      visit.session.send({.resource = install::kApiServices, .key = {"", name}});
  if (reply.code == 404) return visit.broken(link, "it is missing", "run `muster install` again");
  const auto stored = parseJson(reply.body);
  if (!reply.ok() || !stored) return visit.skip(link, kube::describe(reply));
  if (install::leadsElsewhere(*stored, *visit.metricsConfig())) {
    return visit.broken(
        link,
        fmt::format("it leads to another server, {}",
                    asText(at(*stored, "spec", "service", "name"))),
        "leave its group out of metricsApi.groups, or run `muster install --replace-api-services`");
  }
  const Json& available = conditionOf(*stored, "Available");
  if (at(available, "status") == "True") return visit.ok(link, "available");
  visit.broken(
      link, std::string(asText(at(available, "message"))),
      "see that muster runs with metricsApi.enabled, and that the API server can reach its port");
}

class HpaChecker {
 public:
  explicit HpaChecker(Visit& visit) : visit_(visit) {}

  void check(const Json& hpa) {
    const std::string link = "HPA " + install::keyOf(hpa).text();
    const Json& able = conditionOf(hpa, "AbleToScale");
    const Json& active = conditionOf(hpa, "ScalingActive");
    const std::string message(asText(at(active, "message")));
    if (at(able, "status") == "False") {
      return visit_.broken(link, std::string(asText(at(able, "message"))),
                           "check its scaleTargetRef");
    }
    if (active.is_null()) return visit_.skip(link, "the HPA controller has not looked at it yet");
    if (at(active, "reason") == "ScalingDisabled") return visit_.skip(link, message);
    const JsonArray& wanted = items(at(hpa, "spec", "metrics"));
    const JsonArray& current = items(at(hpa, "status", "currentMetrics"));
    const bool isActive = at(active, "status") == "True";
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const bool read = i < current.size() && !asText(at(current[i], "type")).empty();
      if (read) continue;
      return visit_.broken(
          link,
          isActive ? fmt::format("spec.metrics[{}] has no value, which blocks scaling down", i)
                   : message,
          remedyFor(wanted[i]));
    }
    if (!isActive)
      return visit_.broken(link, message, "see its events, with `kubectl describe hpa`");
    visit_.ok(link, "it reads every metric");
  }

 private:
  std::string remedyFor(const Json& metric) {
    const std::string type = net::lowerCase(asText(at(metric, "type")));
    auto group = type == "external" ? api::MetricsGroup::External : api::MetricsGroup::Custom;
    if (type.ends_with("resource")) group = api::MetricsGroup::Resource;
    const std::string path = fmt::format("/apis/{}/v1beta1", api::nameOf(group));
    const auto [entry, isNew] = listings_.try_emplace(path);
    if (isNew) entry->second = visit_.session.get(path, std::chrono::seconds(15));
    const auto listing = parseJson(entry->second.body);
    if (entry->second.code == 404) {
      return fmt::format("nothing serves {}: set metricsApi.enabled{}, and run `muster install`",
                         api::nameOf(group),
                         group == api::MetricsGroup::Resource ? " and resourceRules" : "");
    }
    if (!entry->second.ok() || !listing) return "mend the APIService of " + api::nameOf(group);
    if (group == api::MetricsGroup::Resource)
      return "see that each container has a request, and that `kubectl top pods` lists it";
    const std::string name(asText(at(metric, type, "metric", "name")));
    const bool listed =
        std::ranges::any_of(items(at(*listing, "resources")), [&](const Json& each) {
          const std::string_view offered = asText(at(each, "name"));
          if (type == "external") return net::lowerCase(offered) == net::lowerCase(name);
          return type == "pods" ? offered == "pods/" + name : offered.ends_with("/" + name);
        });
    if (listed)
      return fmt::format(
          "{} is served, so mend the links above, or see that its objects run and have series",
          name);
    return fmt::format("{} is not served: pick a name from `kubectl get --raw {}`, or add a rule",
                       name, path);
  }

  Visit& visit_;
  std::map<std::string, kube::Reply> listings_;
};

}  // namespace

void checkConsumers(Visit& visit) {
  if (visit.metricsConfig()) {
    const auto groups = api::servedGroups(visit.metricsConfig()->settings.metricsApi);
    if (groups.empty()) visit.skip("APIService", "metricsApi.enabled is not set");
    for (const api::MetricsGroup group : groups) {
      for (const std::string& version : api::versionsOf(group)) {
        checkApiService(visit, version + "." + api::nameOf(group));
      }
    }
  }
  const auto all = visit.session.list(
      {.verb = kube::Verb::List, .resource = kHorizontalAutoscalers, .key = {visit.arguments.ns}});
  if (!all) return visit.skip("HPA", all.error().message);
  if (all->empty()) return visit.skip("HPA", "there is none");
  HpaChecker checker(visit);
  for (const Json& hpa : *all) checker.check(hpa);
}

}  // namespace muster::cli::doctor
