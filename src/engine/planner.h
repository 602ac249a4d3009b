#pragma once

#include "engine/overtaking.h"
#include "engine/search.h"
#include "engine/state.h"

namespace muster::engine {

// From worst to best.
enum class Outlook : std::uint8_t {
  NoFit,
  // It would have the right to preempt, but there is nobody to take.
  NoVictims,
  OwnVictims,
  // Also with no victims at all, when those that are already leaving make enough room.
  OtherVictims,
  Fit,
};

struct Rating {
  Outlook outlook = Outlook::NoFit;
  // Once the victims are gone.
  int borrowLevel = 0;
  std::vector<Victim> victims;

  bool acts() const { return outlook > Outlook::NoVictims; }
};

struct Plan : Rating {
  Assignment assignment;
};

// How far a Workload may go to get room.
struct Licence {
  bool evict = true;
  // It has preempted already, so what is leaving is its own to wait for, and no booking holds it.
  bool earmarked = false;
  // If set, it takes only what will be free by then.
  const Foresight* foresight = nullptr;
};

bool preempts(const Queue& queue);

// Chooses a Workload's flavors, size and victims. It changes nothing but alarms.
Plan planFor(State& state, NodeId queue, WorkloadId id, const Need& need, Time now,
             Licence licence = {});

}  // namespace muster::engine
