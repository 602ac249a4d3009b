#pragma once

#include <string>
#include <vector>

#include "install/installer.h"

// Finding an installation of Kueue, and judging whether muster may take its place.
namespace muster::install {

struct Kueue {
  std::string ns = api::kDefaultNamespace;
  std::vector<Manifest> webhooks;
  std::vector<Manifest> deployments;
  // Those of muster's kinds that are not, or no longer, as muster defines them.
  std::vector<Manifest> definitions;

  // Whether there is more of it than CRDs.
  bool installed() const { return !webhooks.empty() || !deployments.empty(); }
  bool leftTraces() const { return installed() || !definitions.empty(); }
};

Result<Kueue> findKueue(Installer& installer);

// Whether someone else made the object, or has applied theirs over muster's.
bool isForeign(const Json& object);
// The operator or extension that would put the object back, or empty.
std::string managerOf(const Json& object);
// Takes off the labels, annotations, owners and field managers by which others claim the object.
void disown(Json& object);
// Leaves the object's fields to whoever applies next, with no conflict.
void dropFieldManagers(Json& object);

// Fails, with the safe order of steps, while Kueue runs or would be put back.
Result<> refuseUnlessStopped(Installer& installer, const Kueue& kueue, bool managerStopped);

}  // namespace muster::install
