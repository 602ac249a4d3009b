#include "api/validation/checker.h"

namespace muster::api::validation {

void checkChange(const AdmissionCheck& admissionCheck, const AdmissionCheck& old,
                 const Place& root) {
  root.member("spec.controllerName")
      .require(admissionCheck.spec.controllerName == old.spec.controllerName, kImmutable);
}

void check(const MultiKueueCluster& cluster, const Place& root) {
  const ClusterSource& source = cluster.spec.clusterSource;
  root.member("spec.clusterSource")
      .require(source.kubeConfig.has_value() != source.clusterProfileRef.has_value(),
               "must have exactly one of kubeConfig and clusterProfileRef");
}

void check(const MultiKueueConfig& config, const Place& root) {
  Distinct clusters;
  checkEach(config.spec.clusters, root.member("spec.clusters"),
            [&](const std::string& name, const Place& place) { clusters.add(name, place); });
}

}  // namespace muster::api::validation
