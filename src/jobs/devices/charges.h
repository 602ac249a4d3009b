#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "api/job_kinds.h"
#include "api/pod_template.h"
#include "jobs/devices/objects.h"

// What a pod's devices cost in quota.
namespace muster::jobs::devices {

struct Catalog {
  const std::vector<api::DeviceClassMapping>& mappings;
  // Both return null for an unknown name. The templates are those of the pod's namespace.
  std::function<std::shared_ptr<const ClaimTemplate>(const std::string&)> claimTemplate;
  std::function<std::shared_ptr<const DeviceClass>(const std::string&)> deviceClass;
  // The most of the source's counter that one device consumes among those that the selectors may
  // pick, or nothing if there is none.
  std::function<std::optional<Quantity>(const api::CounterSource&,
                                        const std::vector<std::string>& selectors)>
      largestUse;
};

// Adds the pod's claims to its requests, and moves each extended resource of a mapped class to the
// mapped name. It fails if the devices cannot be counted.
Result<> chargeDevices(const api::PodShape& pod, const Catalog& catalog, ResourceList& requests);

// `largestUse` within one slice.
std::optional<Quantity> largestUseIn(const Slice& slice, const api::CounterSource& source,
                                     const std::vector<std::string>& selectors);

}  // namespace muster::jobs::devices
