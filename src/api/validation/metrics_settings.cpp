#include <re2/re2.h>

#include "api/validation/checker.h"
#include "base/names.h"

namespace muster::api::validation {
namespace {

void checkHeaders(const StringMap& headers, const Place& place) {
  for (const auto& [name, value] : headers) {
    place.member(name).require(RE2::FullMatch(name.str(), "[-!#$%&'*+.^_`|~0-9A-Za-z]+"),
                               "is not the name of a header");
    place.member(name).require(!RE2::PartialMatch(value.str(), R"([\x00\r\n])"),
                               "must be one line");
  }
}

}  // namespace

void check(const PrometheusSettings& settings, const Place& place) {
  place.member("url").require(
      settings.url.empty() || RE2::FullMatch(settings.url, R"(https?://[^/?#\s]+[^#\s]*)"),
      "must be a URL such as http://prometheus.monitoring.svc:9090");
  checkHeaders(settings.headers, place.member("headers"));
  place.member(settings.certFile.empty() ? "keyFile" : "certFile")
      .require(settings.certFile.empty() == settings.keyFile.empty(),
               "certFile and keyFile go together");
  place.member("kubeconfig")
      .require(settings.kubeconfig.empty() || !settings.inClusterAuth, "excludes inClusterAuth");
  place.member("secretName")
      .require(settings.secretName.empty() || isDnsSubdomain(settings.secretName),
               "must be the name of a Secret");
  for (const auto& entry : settings.matchLabels) {
    place.member("matchLabels")
        .member(entry.first)
        .require(RE2::FullMatch(entry.first.str(), "[a-zA-Z_][a-zA-Z0-9_]*"),
                 "is not the name of a Prometheus label");
  }
  // A caller would have given up, and the connection is closed soon after.
  place.member("timeout").require(
      settings.timeout > Duration(0) && settings.timeout <= std::chrono::seconds(30),
      "must be above 0 and at most 30s");
  place.member("maxSampleAge")
      .require(settings.maxSampleAge >= Duration(0), "must not be negative");
}

void check(const MetricsApiSettings& settings, const Place& place) {
  place.member("standalone")
      .require(settings.enabled || !settings.standalone, "needs enabled: true");
  place.member("relistInterval")
      .require(settings.relistInterval >= std::chrono::seconds(1), "must be at least 1s");
  place.member("discoveryWindow")
      .require(settings.discoveryWindow > Duration(0), "must be above 0");
}

void check(const GpuHealthSettings& settings, const Place& place) {
  place.member("interval")
      .require(settings.interval >= std::chrono::seconds(1), "must be at least 1s");
  place.member("xidExpiry").require(settings.xidExpiry > Duration(0), "must be above 0");
  checkEach(settings.nodeConditions, place.member("nodeConditions"),
            [](const SickCondition& condition, const Place& item) {
              item.member("type").require(!condition.type.empty() && condition.type != "GPUHealthy",
                                          "must name a condition that another program sets");
              item.member("status").require(
                  condition.status == "True" || condition.status == "False",
                  "must be \"True\" or \"False\"");
            });
}

}  // namespace muster::api::validation
