#include "api/storage.h"

#include "api/tables/tables.h"

namespace muster::api {

PersistentVolume readPersistentVolume(const Json& object) {
  PersistentVolume volume{.metadata = readMetadata(object),
                          .csi = at(object, "spec", "csi").is_object()};
  StringMap().swap(volume.metadata.annotations);
  const Json& required = at(object, "spec", "nodeAffinity", "required");
  if (required.is_null()) return volume;
  auto& terms = volume.nodeAffinity.emplace();
  for (const Json& term : items(at(required, "nodeSelectorTerms"))) {
    schema::readPart(schema::kNodeSelectorTerm, term, "spec.nodeAffinity", terms.emplace_back(),
                     volume.problem);
  }
  return volume;
}

PersistentVolumeClaim readPersistentVolumeClaim(const Json& object) {
  PersistentVolumeClaim claim{.metadata = readMetadata(object)};
  // kube-scheduler goes by this annotation, and by the phase only to refuse a lost claim.
  if (claim.metadata.annotations.contains("pv.kubernetes.io/bind-completed") &&
      at(object, "status", "phase") != "Lost") {
    claim.volumeName = asText(at(object, "spec", "volumeName"));
  }
  for (const Json& mode : items(at(object, "spec", "accessModes"))) {
    claim.singlePod |= asText(mode) == "ReadWriteOncePod";
  }
  StringMap().swap(claim.metadata.labels);
  StringMap().swap(claim.metadata.annotations);
  return claim;
}

}  // namespace muster::api
