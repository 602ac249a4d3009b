#pragma once

#include "api/checks.h"
#include "api/core.h"
#include "api/flavors.h"
#include "api/priority.h"
#include "api/queues.h"
#include "api/workload.h"
#include "base/json.h"

namespace muster::api {

// Reads a whole object, Kueue's kinds in v1beta2. It never fails: it skips what it cannot read,
// and names the first such field and the cause in `problem`. Safe on any thread.
template <class T>
T read(const Json& object);
template <>
Namespace read(const Json& object);
template <>
Pod read(const Json& object);

// These write v1beta2, and leave out what is absent or empty.
Json toJson(const WorkloadStatus& status);
Json toJson(const ClusterQueueStatus& status);
Json toJson(const CohortStatus& status);
Json toJson(const LocalQueueStatus& status);
Json toJson(const AdmissionCheckStatus& status);
Json toJson(const MultiKueueClusterStatus& status);
Json toJson(const Admission& admission);
Json toJson(const LabelSelector& selector);
// Without the pod sets' `template`, which the caller adds.
Json toJson(const WorkloadSpec& spec);

}  // namespace muster::api
