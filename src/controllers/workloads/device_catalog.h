#pragma once

#include <map>
#include <optional>

#include "api/config.h"
#include "jobs/devices/charges.h"
#include "kube/cache.h"

namespace muster::controllers {

// The objects from which the devices of a pod are counted.
class DeviceCatalog {
 public:
  DeviceCatalog(net::Scheduler& scheduler, kube::ApiServer& server, const api::Config& config);
  DeviceCatalog(const DeviceCatalog&) = delete;
  DeviceCatalog& operator=(const DeviceCatalog&) = delete;

  // As jobs::devices::chargeDevices, for a pod of that namespace.
  Result<> charge(const std::string& ns, const api::PodShape& pod, ResourceList& requests) const;

  kube::Cache<jobs::devices::ClaimTemplate> claimTemplates;
  kube::Cache<jobs::devices::DeviceClass> classes;
  // Only if a mapping has a counter source.
  std::optional<kube::Cache<jobs::devices::Slice>> slices;

 private:
  std::optional<Quantity> largestUse(const api::CounterSource& source,
                                     const std::vector<std::string>& selectors) const;

  const std::vector<api::DeviceClassMapping>& mappings_;
  // Good until a slice changes.
  mutable std::map<std::pair<const api::CounterSource*, std::vector<std::string>>,
                   std::optional<Quantity>>
      largest_;
};

}  // namespace muster::controllers
