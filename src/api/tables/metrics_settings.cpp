#include "api/tables/tables.h"

// docs/hpa.md and docs/gpu-health.md describe these settings.
namespace muster::api::schema {
namespace {

constexpr Enum<HttpMethod> kHttpMethod{{"GET", "POST"}};
constexpr Field kPrometheusFields[] = {
    field<&PrometheusSettings::url>("url"),
    field<&PrometheusSettings::method>("method", kHttpMethod),
    field<&PrometheusSettings::headers>("headers"),
    field<&PrometheusSettings::tokenFile>("tokenFile"),
    field<&PrometheusSettings::caFile>("caFile"),
    field<&PrometheusSettings::certFile>("certFile"),
    field<&PrometheusSettings::keyFile>("keyFile"),
    field<&PrometheusSettings::inClusterAuth>("inClusterAuth"),
    field<&PrometheusSettings::kubeconfig>("kubeconfig"),
    field<&PrometheusSettings::secretName>("secretName"),
    field<&PrometheusSettings::matchLabels>("matchLabels"),
    field<&PrometheusSettings::timeout>("timeout"),
    field<&PrometheusSettings::maxSampleAge>("maxSampleAge"),
};

constexpr Enum<MetricsGroup> kMetricsGroup{
    {"custom.metrics.k8s.io", "external.metrics.k8s.io", "metrics.k8s.io"}};
constexpr Field kMetricsApiFields[] = {
    field<&MetricsApiSettings::enabled>("enabled"),
    field<&MetricsApiSettings::groups>("groups", kMetricsGroup),
    field<&MetricsApiSettings::rulesFile>("rulesFile"),
    field<&MetricsApiSettings::standalone>("standalone"),
    field<&MetricsApiSettings::relistInterval>("relistInterval"),
    field<&MetricsApiSettings::discoveryWindow>("discoveryWindow"),
};

constexpr Field kSickConditionFields[] = {field<&SickCondition::type>("type", "", {kRequired}),
                                          field<&SickCondition::status>("status")};
constexpr Object<SickCondition> kSickCondition{kSickConditionFields};
constexpr Field kGpuHealthFields[] = {
    field<&GpuHealthSettings::enabled>("enabled"),
    field<&GpuHealthSettings::interval>("interval"),
    field<&GpuHealthSettings::xidExpiry>("xidExpiry"),
    field<&GpuHealthSettings::ignoredXids>("ignoredXids"),
    field<&GpuHealthSettings::nodeConditions>("nodeConditions", kSickCondition),
};

}  // namespace

constinit const Object<PrometheusSettings> kPrometheus{kPrometheusFields};
constinit const Object<MetricsApiSettings> kMetricsApi{kMetricsApiFields};
constinit const Object<GpuHealthSettings> kGpuHealth{kGpuHealthFields};

}  // namespace muster::api::schema
