#pragma once

#include "api/pod_view.h"
#include "fit/requests.h"

namespace muster::fit {

// The pod that will be made from a template, with the defaults of its namespace and RuntimeClass.
// If the API server would refuse it, its constraints say so under `unknown`.
//
// A Workload's template lacks the labels by which a Job marks its own pods. Where the pod spreads
// by one or keeps away from one, it gets that label: from the selector, or else from `peer`, the
// labels of a pod of the same job, or else the value `standIn`.
api::PodViewPtr createdPod(const api::PodView& podTemplate, const PodDefaults& defaults,
                           const StringMap& peer = {}, const std::string& standIn = {});

}  // namespace muster::fit
