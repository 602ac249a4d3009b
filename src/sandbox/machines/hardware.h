#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "sandbox/machines/kinds.h"
#include "sandbox/whole_object.h"

namespace muster::sandbox::machines {

enum class StandIn : std::uint8_t { None, Requests, Pods };

// What the Machines of one MachineSet or MachineDeployment pretend to be.
struct Hardware {
  Duration bootTime = std::chrono::seconds(1);
  // From the Node's registration until it has its extended resources.
  Duration gpuDelay{0};
  // The most Machines that can be had at once.
  std::optional<std::int64_t> stock;
  // The numbers of the Machines that fail, and of those that never boot: "2,5" or "all".
  std::string failing;
  std::string hanging;
  // Which stand-in for another autoscaler scales the group, if any, and up to how many Machines.
  StandIn standIn = StandIn::None;
  std::int64_t maxSize = 1000;
  StringMap capacity;
  StringMap labels;
  JsonArray taints;
};

// An error names the annotation that is malformed.
Result<Hardware> readHardware(const WholeObject& group);
bool listsNumber(std::string_view numbers, std::int64_t number);

}  // namespace muster::sandbox::machines
