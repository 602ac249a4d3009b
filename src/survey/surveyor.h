#pragma once

#include "kube/session.h"
#include "survey/survey.h"

namespace muster::survey {

// Reads a live cluster with one paged list per kind, whoever runs its queues.
class ClusterSurveyor {
 public:
  ClusterSurveyor(kube::Session& session, const gpu::Accelerators& accelerators)
      : session_(session), accelerators_(accelerators) {}

  // Later surveys also keep the Workloads that ask for no device.
  void keepEveryWorkload() { everyWorkload_ = true; }
  // An empty `ns` means all. It fails only if the Workloads cannot be listed.
  Result<Survey> survey(const std::string& ns);
  // Reads what verdicts depend on once more, for one namespace of an earlier survey.
  Result<Survey> surveyAgain(const std::string& ns, const insight::Evidence& earlier);

  // In the version that the last survey used.
  const api::Resource& workloads() const { return workloads_; }

 private:
  struct Failure {
    int code = 0;
    std::string message;
  };

  Result<Survey> readWorkloadsAndPods(const std::string& ns);
  Result<> readWorkloads(const std::string& ns, insight::Evidence& evidence);
  void readOwners(const std::string& ns, Survey& survey);
  void readQuotaAndNodes(const std::string& ns, Survey& survey);
  std::optional<Failure> list(const api::Resource& resource, const std::string& ns,
                              insight::Evidence& evidence);

  kube::Session& session_;
  const gpu::Accelerators& accelerators_;
  api::Resource workloads_ = api::kWorkloads;
  bool everyWorkload_ = false;
};

}  // namespace muster::survey
