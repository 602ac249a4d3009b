#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster::simulation {

// docs/simulation.md says how each is checked.
enum class Invariant : std::uint8_t {
  // After every step.
  WithinLimits,
  StartsOnlyAdmitted,
  DeletesAreGuarded,
  PodsHoldQuota,
  OnlyTheLeaderWrites,
  PodsAreInTheirPlaces,
  // At rest.
  NothingRunsUnadmitted,
  NothingWaitsNeedlessly,
  ReservedStartsAreTrue,
  LedgerIsTrue,
  ComesToRest,
  CompletesOnce,
};

constexpr std::string_view nameOf(Invariant invariant) {
  switch (invariant) {
    case Invariant::WithinLimits: return "within limits";
    case Invariant::StartsOnlyAdmitted: return "starts only what is admitted";
    case Invariant::DeletesAreGuarded: return "deletes are guarded";
    case Invariant::PodsHoldQuota: return "pods hold quota";
    case Invariant::OnlyTheLeaderWrites: return "only the leader writes";
    case Invariant::PodsAreInTheirPlaces: return "pods are in their places";
    case Invariant::NothingRunsUnadmitted: return "nothing runs unadmitted";
    case Invariant::NothingWaitsNeedlessly: return "nothing waits needlessly";
    case Invariant::ReservedStartsAreTrue: return "reserved starts are true";
    case Invariant::LedgerIsTrue: return "the ledger is true";
    case Invariant::ComesToRest: return "comes to rest";
    case Invariant::CompletesOnce: break;
  }
  return "each Job completes once";
}

struct Violation {
  Invariant invariant;
  std::string detail;

  std::string text() const { return "\"" + std::string(nameOf(invariant)) + "\": " + detail; }
};

// Empty if all is well.
using Finding = std::optional<Violation>;

}  // namespace muster::simulation
