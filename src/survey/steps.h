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

// It fails without pods, and without the GPUs' activity if `idle` calls for that.
Result<Survey> surveyForPlan(ClusterSurveyor& surveyor, const AuditSetup& setup, bool idle);
insight::Devices freedBy(const std::vector<PlanStep>& plan);
Json planJson(const std::vector<PlanStep>& plan, bool carriedOut);
Json devicesJson(const insight::Devices& devices);
Json totalJson(const insight::Total& total);
Json orNull(const std::optional<std::int64_t>& number);

}  // namespace muster::survey
