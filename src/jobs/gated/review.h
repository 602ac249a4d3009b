#pragma once

#include "jobs/admission.h"
#include "jobs/gated/marks.h"

// The webhook's rules for the gated kinds. Both work as jobs::review does.
namespace muster::jobs::gated {

Verdict reviewPod(Json& pod, const Json* old, const ReviewContext& context);
// For a Deployment, StatefulSet or LeaderWorkerSet.
Verdict reviewParent(const Kind& kind, Json& object, const Json* old, const ReviewContext& context);

}  // namespace muster::jobs::gated
