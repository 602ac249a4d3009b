#pragma once

#include <vector>

#include "api/job_kinds.h"
#include "jobs/adapter.h"

// The adapters of the kinds that a CRD defines.
namespace muster::jobs {

const Adapter& jobSet();
const Adapter& trainJob();
// PyTorchJob, TFJob, XGBoostJob, PaddleJob, JAXJob and MPIJob.
std::vector<const Adapter*> kubeflowJobs();
const Adapter& rayCluster();
const Adapter& rayJob();
const Adapter& rayService();
const Adapter& appWrapper();
const Adapter& sparkApplication();
// It lives as long as the calling thread, on which equal settings give the same adapter.
const Adapter& customKind(const api::JobKindSetting& setting);

}  // namespace muster::jobs
