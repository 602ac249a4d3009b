#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/time.h"

// What an administrator says about Prometheus, the metrics APIs and GPU health.
namespace muster::api {

enum class HttpMethod { Get, Post };

struct PrometheusSettings {
  // It may have a path prefix and parameters of its own.
  std::string url;
  HttpMethod method = HttpMethod::Get;
  StringMap headers;
  std::string tokenFile;
  std::string caFile;
  std::string certFile;
  std::string keyFile;
  // Either takes the credentials and the authority from where a Kubernetes client would.
  bool inClusterAuth = false;
  std::string kubeconfig;
  // A Secret that `muster install` mounts for the files above.
  std::string secretName;
  // Added to every selector of every query.
  StringMap matchLabels;
  Duration timeout = std::chrono::seconds(10);
  // Zero leaves it to Prometheus, which repeats a sample for five minutes.
  Duration maxSampleAge = std::chrono::minutes(3);
};

enum class MetricsGroup { Custom, External, Resource };

struct MetricsApiSettings {
  bool enabled = false;
  // Empty means custom and external, and resource too if there are rules for it.
  std::vector<MetricsGroup> groups;
  // prometheus-adapter's. A relative path starts at the configuration file's folder.
  std::string rulesFile;
  // Only these APIs: no queueing, webhooks or CRDs.
  bool standalone = false;
  Duration relistInterval = std::chrono::minutes(1);
  // How far back discovery looks for series.
  Duration discoveryWindow = std::chrono::minutes(10);
};

// A Node condition of another health checker, and the status that means a sick GPU.
struct SickCondition {
  std::string type;
  std::string status = "True";
};

struct GpuHealthSettings {
  // It also takes a Prometheus or a Node condition to go by.
  bool enabled = true;
  Duration interval = std::chrono::seconds(30);
  // How long an XID error makes its node sick.
  Duration xidExpiry = std::chrono::hours(1);
  // Beside those that applications cause.
  std::vector<std::int32_t> ignoredXids;
  std::vector<SickCondition> nodeConditions;
};

}  // namespace muster::api
