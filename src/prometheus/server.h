#pragma once

#include <string>

#include "api/metrics_settings.h"
#include "base/key.h"
#include "base/result.h"
#include "kube/kubeconfig.h"
#include "promql/text.h"

// The namespace is `prom`, since prometheus-cpp has taken `prometheus`.
namespace muster::prom {

// Where a Prometheus is, and how to ask it.
struct Server {
  // Its `server` is the URL up to /api/v1. Files that it names are read again as they rotate.
  kube::ClusterAccess access;
  // Encoded, for the URL of every request.
  std::string parameters;
  api::HttpMethod method = api::HttpMethod::Get;
  promql::Matchers matchers;
  Duration timeout{0};
  Duration maxSampleAge{0};

  // The URL without a password.
  std::string address() const;
};

// Reads the files that the settings name. An error names the setting.
Result<Server> serverOf(const api::PrometheusSettings& settings);

// A Prometheus behind a Service, through the API server's proxy. `service` is
// [SCHEME:]NAME[:PORT]. Of the settings, only the labels and the times count.
Server serverBehind(kube::ClusterAccess cluster, const Key& service,
                    const api::PrometheusSettings& settings = {});

}  // namespace muster::prom
