#pragma once

#include <string>

#include "api/pod_template.h"

namespace muster::jobs::gated {

// An annotation that the webhook gives a StatefulSet's template, and that its pods inherit: the
// costOf() that template. It tells a container that was injected into a pod from one that a
// costlier revision had.
inline constexpr const char* kTemplateCost = "muster.dev/template-cost";

// A digest of what the containers ask for.
std::string costOf(const api::PodShape& shape);

// In a pod, unlike in a template, the API server has made each lone limit a request.
ResourceList impliedRequests(const api::ResourceRequirements& resources);

}  // namespace muster::jobs::gated
