#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "api/workload.h"
#include "controllers/runtime/backoff.h"
#include "engine/types.h"
#include "lifecycle/advance.h"

namespace muster::controllers {

// An admission that the engine has charged and the stored Workload does not show yet.
struct AssumedAdmission {
  api::Admission admission;
  Time decidedAt;
  std::int64_t generation = 0;
  // How many edits of quota the leader had seen.
  std::uint64_t quotaEdits = 0;
  // The version on which a write of it was conditional, while that write may have landed or may
  // yet. Only a newer version in the cache settles that, since no later version lets it land.
  std::optional<ResourceVersion> sentAt;
  // An attempt ended unknown, so a later refusal proves nothing.
  bool inDoubt = false;
};

// A change of placement that the engine has charged, or one that it could not make.
struct Relocating {
  // It lapses once the stored admission is another.
  api::Admission from;
  lifecycle::Relocation to;
};

// What the leader remembers about one Workload beyond what is stored.
struct Claim {
  Uid uid;
  std::uint64_t arrival = 0;
  std::unique_ptr<AssumedAdmission> assumed;
  std::unique_ptr<lifecycle::Preemption> preemption;
  std::unique_ptr<lifecycle::Reclaim> reclaim;
  std::unique_ptr<Relocating> relocating;
  std::shared_ptr<const engine::WaitingReason> why;
  // Why its admission cannot stand, or empty.
  Symbol withdraw;
  Time askOwnerAfter;
  // After the server refused its admission outright, it sits out until then.
  Time benchedUntil;
  Backoff refusals;
  // Its priority is to follow its WorkloadPriorityClass. Otherwise an edit by hand stands.
  bool followClass = false;
  // The server has said so. Absence from a cache proves nothing.
  bool ownerGone = false;
  // The pod cache has been checked against the server since its job stopped.
  bool podsListed = false;
};

}  // namespace muster::controllers
