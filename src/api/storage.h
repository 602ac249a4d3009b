#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_template.h"
#include "api/resource.h"

// What ties a pod with volumes to some nodes.
namespace muster::api {

inline const Resource kPersistentVolumes{"", "v1", "PersistentVolume", "persistentvolumes"};
inline const Resource kPersistentVolumeClaims{"", "v1", "PersistentVolumeClaim",
                                              "persistentvolumeclaims", true};

struct PersistentVolume {
  // Without annotations.
  ObjectMeta metadata;
  // Absent if every node can reach it.
  std::optional<std::vector<NodeSelectorTerm>> nodeAffinity;
  // A CSI driver serves it, which may limit the volumes of a node.
  bool csi = false;
  std::string problem;
};

struct PersistentVolumeClaim {
  // Without labels and annotations.
  ObjectMeta metadata;
  // Empty until the binding is complete.
  std::string volumeName;
  // ReadWriteOncePod.
  bool singlePod = false;
};

PersistentVolume readPersistentVolume(const Json& object);
PersistentVolumeClaim readPersistentVolumeClaim(const Json& object);

}  // namespace muster::api
