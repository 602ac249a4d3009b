#pragma once

#include <string>
#include <vector>

#include "api/resource.h"
#include "base/json.h"

// The machine APIs, as far as the sandbox serves them.
namespace muster::sandbox::machines {

struct Api {
  api::Resource sets;
  api::Resource machines;

  // The name of one of the API's own labels and annotations.
  std::string key(std::string_view name) const { return sets.group + "/" + std::string(name); }
};

inline const Api kOpenShift{{"machine.openshift.io", "v1beta1", "MachineSet", "machinesets", true},
                            {"machine.openshift.io", "v1beta1", "Machine", "machines", true}};
inline const Api kClusterApi{{"cluster.x-k8s.io", "v1beta2", "MachineSet", "machinesets", true},
                             {"cluster.x-k8s.io", "v1beta2", "Machine", "machines", true}};
inline const api::Resource kDeployments{"cluster.x-k8s.io", "v1beta2", "MachineDeployment",
                                        "machinedeployments", true};
inline constexpr const char* kOpenShiftNamespace = "openshift-machine-api";

// They keep every field, and check only the number of replicas.
std::vector<Json> definitions();

}  // namespace muster::sandbox::machines
