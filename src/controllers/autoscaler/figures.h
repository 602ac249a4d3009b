#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "capacity/autoscale/step.h"

namespace muster::controllers {

class Gauges;

// What the autoscaler has found and done, for /metrics.
struct AutoscalerFigures {
  Time now;
  // Of the last step.
  capacity::autoscale::Figures standing;
  // It has read all that it needs, and no watch is broken.
  bool fresh = false;
  std::uint64_t steps = 0;
  Duration stepTime{0};
  // Of writes that are done, by the object's kind and the event's reason.
  std::map<std::pair<std::string, std::string>, std::uint64_t> events;
};

void addAutoscalerGauges(const AutoscalerFigures& figures, Gauges& gauges);

}  // namespace muster::controllers
