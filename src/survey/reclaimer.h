#pragma once

#include "insight/audit/plan.h"
#include "insight/audit/report.h"
#include "survey/setup.h"
#include "survey/surveyor.h"

namespace muster::survey {

// Carries out remedies, each only if a fresh look at its Workload still calls for it.
class Reclaimer {
 public:
  struct Done {
    enum class Kind { Done, Skipped, Failed };

    Kind kind = Kind::Done;
    std::string message;
    insight::Devices freed;
  };

  // `planned` is what the remedies were decided from.
  Reclaimer(const AuditSetup& setup, ClusterSurveyor& surveyor, const insight::Evidence& planned,
            insight::ReclaimOptions options)
      : setup_(setup), surveyor_(surveyor), planned_(planned), options_(options) {}

  Done carryOut(const insight::Remedy& planned);

 private:
  Result<> look(const std::string& ns);
  kube::Reply changeWorkload(const insight::Remedy& remedy);
  kube::Reply deactivate(const insight::Remedy& remedy, bool atThatVersion);
  Done deletePods(const insight::Remedy& remedy);

  const AuditSetup& setup_;
  ClusterSurveyor& surveyor_;
  const insight::Evidence& planned_;
  insight::ReclaimOptions options_;
  // The last look, which serves a namespace's Workloads for a moment.
  std::string ns_;
  std::chrono::steady_clock::time_point expiry_;
  insight::Evidence evidence_;
  insight::Report report_;
};

}  // namespace muster::survey
