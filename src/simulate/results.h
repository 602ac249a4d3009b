#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What came of playing a trace under one setup.
namespace muster::simulate {

// Of some lengths of time, in seconds. All are zero if there are none.
struct Spread {
  std::size_t count = 0;
  double mean = 0;
  double median = 0;
  double p95 = 0;
  double worst = 0;
};

// It sorts the values.
Spread spreadOf(std::vector<double>& values);

// The means over equal parts of a run's period.
inline constexpr std::size_t kSeriesPoints = 160;

struct Figures {
  std::size_t jobs = 0;
  std::size_t neverStarted = 0;
  std::size_t stoppedByLimit = 0;
  std::size_t preemptions = 0;
  // All the time that a job spent waiting, also after a preemption.
  Spread waits;
  Spread smallWaits;
  Spread largeWaits;
  double quota = 0;
  // Of runs that a preemption cut short.
  double gpuHoursLost = 0;

  // The rest is of the run's period.
  double gpuHours = 0;
  // Absent without quota.
  std::optional<double> utilisation;
  // The part of its own quota that it got, of what it wanted of it. Absent if it wanted none.
  std::optional<double> fairness;
  std::vector<double> gpusHeld = std::vector<double>(kSeriesPoints);
  std::vector<double> gpusWaiting = std::vector<double>(kSeriesPoints);
};

// Jobs that never started, for one reason.
struct Stranded {
  std::string clusterQueue;
  std::string reason;
  std::size_t jobs = 0;
};

// How far estimates were from what then happened. The errors are absolute.
struct EstimateErrors {
  // Of the jobs that had to wait.
  std::size_t startsAsked = 0;
  Spread startErrors;
  // The true waits of those that got an estimate.
  Spread waits;
  // Of the run times that rested on history, against all that were asked for.
  std::size_t runsAsked = 0;
  Spread runErrors;
  std::size_t runsWithinDouble = 0;
};

struct Start {
  // In the trace.
  std::uint32_t job = 0;
  Time at;
};

struct Run {
  std::string name;
  // From the first submission to the last start, which is while there is work to hand out.
  Time from;
  Time until;
  Figures total;
  std::map<std::string, Figures> queues;
  // By the least power of two that holds a job's GPUs.
  std::map<double, Spread> waitsBySize;
  // The wait at each percentile, from 0 to 100. Empty if no job started.
  std::vector<double> waitPercentiles;
  // The most common first.
  std::vector<Stranded> stranded;
  std::optional<EstimateErrors> estimates;
  // Each job's first, in order.
  std::vector<Start> starts;
  // By request.
  std::vector<std::string> namespaces;
};

}  // namespace muster::simulate
