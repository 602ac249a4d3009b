#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kube/api_server.h"
#include "sandbox/machines/hardware.h"

// The provider works in rounds. Each looks at everything, and begins only when the replies to the
// writes of the last are in the caches.
namespace muster::sandbox::machines {

using Objects = std::vector<const WholeObject*>;

class Round {
 public:
  explicit Round(Time time) : now(time) {}

  const Time now;
  std::vector<kube::Request> writes;
  std::optional<Time> lookAgain;

  // Whether the moment has come. If not, another round follows then.
  bool reached(Time moment);
  void create(const api::Resource& resource, const Key& key, Json object,
              const api::Resource* ownerKind = nullptr, const WholeObject* owner = nullptr);
  // Does nothing, and returns false, if the object already has all that the merge patch says.
  bool patch(const api::Resource& resource, const WholeObject& object, const Json& patch);
  bool patchStatus(const api::Resource& resource, const WholeObject& object, JsonObject status);
  void remove(const api::Resource& resource, const WholeObject& object);
};

// A field of the status or spec, with 0 for one that is absent.
std::int64_t countAt(const WholeObject& object, std::string_view part, std::string_view field);

// Brings the MachineSets of a MachineDeployment to its size. A change of its template makes a new
// set, and the older ones shrink as the new one's Machines come to run.
void stepDeployment(Round& round, const WholeObject& deployment, const Objects& sets);

// Makes and deletes Machines. `hardware` decides at once which new ones will fail.
void stepSet(Round& round, const Api& api, const WholeObject& set, const Objects& machines,
             const Result<Hardware>& hardware);

// Takes a Machine and its Node one step through their life. `node` is the one with the Machine's
// name, if any, and `pods` are bound to that name. `hardware` is null once the set is gone.
void stepMachine(Round& round, const Api& api, const WholeObject& machine, const Hardware* hardware,
                 const WholeObject* node, const Objects& pods);

namespace marks {
// On Machines and their Nodes, in microseconds.
inline constexpr const char* kCreated = "sandbox.muster.dev/created";
// On a Machine: its place among all that its set has made, from 1, and why it will fail.
inline constexpr const char* kNumber = "sandbox.muster.dev/number";
inline constexpr const char* kFailure = "sandbox.muster.dev/failure";
inline constexpr const char* kFinalizer = "sandbox.muster.dev/machine";
}  // namespace marks

std::int64_t numberOf(const WholeObject& machine);

}  // namespace muster::sandbox::machines
