#pragma once

#include <string>
#include <utility>
#include <vector>

#include "api/resource.h"
#include "endpoints/metrics_api/request.h"
#include "promql/sample.h"

// What the metrics APIs answer with.
namespace muster::endpoints::hpa {

// Values by the name of their object.
using Values = std::vector<std::pair<std::string, double>>;

// Cut to thousandths, and kept within what the HPA's 64-bit sums can hold.
std::string quantityText(double value);

// A named object without a value is an error. Of selected ones, it is left out.
net::ServerResponse customAnswer(const Request& request, const api::Resource& kind,
                                 const Values& values, Time now);
net::ServerResponse externalAnswer(const Request& request,
                                   const std::vector<promql::Sample>& samples, Time now);
net::ServerResponse listAnswer(const Request& request, std::string_view kind, JsonArray entries);

net::ServerResponse metricNotFound(const Request& request, std::string_view why = {});
net::ServerResponse fetchFailed(const Error& error);

struct Listed {
  std::string name;
  bool namespaced = true;
};

net::ServerResponse groupDocument(api::MetricsGroup group);
net::ServerResponse versionDocument(api::MetricsGroup group, std::string_view version,
                                    const std::vector<Listed>& entries);

}  // namespace muster::endpoints::hpa
