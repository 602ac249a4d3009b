#pragma once

#include <array>
#include <optional>
#include <vector>

#include "survey/reclaimer.h"

// A plan to reclaim, and what came of it.
namespace muster::survey {

struct PlanStep {
  insight::Remedy remedy;
  // Absent until it has been tried.
  std::optional<Reclaimer::Done> done;

  const char* result() const {
    constexpr std::array kResults{"Done", "Skipped", "Failed"};
    return done ? kResults.at(static_cast<std::size_t>(done->kind)) : "";
  }
};

insight::Devices freedBy(const std::vector<PlanStep>& plan);
Json planJson(const std::vector<PlanStep>& plan, bool carriedOut);
Json devicesJson(const insight::Devices& devices);

}  // namespace muster::survey
