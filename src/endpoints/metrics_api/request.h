#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/metrics_settings.h"
#include "base/selector.h"
#include "kube/delegated_auth.h"

// The three metrics APIs that a HorizontalPodAutoscaler reads.
namespace muster::endpoints::hpa {

inline constexpr const char* kEveryObject = "*";

struct Request {
  api::MetricsGroup group = api::MetricsGroup::Custom;
  std::string version;
  std::string ns;
  // Such as "pods" or "jobs.batch". Empty for an external metric.
  std::string resource;
  // An object's, or kEveryObject.
  std::string name;
  std::string metric;
  LabelSelector objects;
  // The same as it was given.
  std::string objectsText;
  LabelSelector series;
  // Over metadata.name and metadata.namespace.
  LabelSelector fields;
  // What the caller must be allowed.
  kube::Reading reading;
};

// `parts` is the path from the version on. Absent if it is not a route to values.
std::optional<Request> readRoute(api::MetricsGroup group,
                                 const std::vector<std::string_view>& parts);
Result<> readSelectors(const StringMap& query, Request& request);
// As in `kubectl get -l`.
Result<LabelSelector> parseSelector(std::string_view text);

}  // namespace muster::endpoints::hpa
