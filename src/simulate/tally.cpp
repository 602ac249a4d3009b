#include "simulate/tally.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace muster::simulate {
namespace {

double secondsOf(Duration span) {
  return std::chrono::duration<double>(span).count();
}

// By nearest rank.
double percentileOf(const std::vector<double>& sorted, std::size_t percent) {
  return sorted[std::max<std::size_t>((sorted.size() * percent + 99) / 100, 1) - 1];
}

// Sums up one queue over the run's period.
struct Meter {
  Figures* figures = nullptr;
  std::vector<double> smallWaits;
  std::vector<double> largeWaits;
  double held = 0;
  double waiting = 0;
  // Seconds into the period.
  double clock = 0;
  // In GPU-seconds.
  double due = 0;
  double got = 0;

  void advance(double to, double period) {
    to = std::min(to, period);
    if (to <= clock) return;
    const double entitled = std::min(held + waiting, figures->quota);
    due += entitled * (to - clock);
    got += std::min(held, entitled) * (to - clock);
    figures->gpuHours += held * (to - clock) / 3600;
    const double first = clock / period * kSeriesPoints;
    const double last = to / period * kSeriesPoints;
    for (auto point = static_cast<std::size_t>(first); point < kSeriesPoints; ++point) {
      const auto begin = static_cast<double>(point);
      if (begin >= last) break;
      const double part = std::min(last, begin + 1) - std::max(first, begin);
      figures->gpusHeld[point] += held * part;
      figures->gpusWaiting[point] += waiting * part;
    }
    clock = to;
  }

  void add(const Meter& other) {
    const Figures& part = *other.figures;
    figures->jobs += part.jobs;
    figures->neverStarted += part.neverStarted;
    figures->stoppedByLimit += part.stoppedByLimit;
    figures->preemptions += part.preemptions;
    figures->quota += part.quota;
    figures->gpuHoursLost += part.gpuHoursLost;
    figures->gpuHours += part.gpuHours;
    for (std::size_t point = 0; point < kSeriesPoints; ++point) {
      figures->gpusHeld[point] += part.gpusHeld[point];
      figures->gpusWaiting[point] += part.gpusWaiting[point];
    }
    smallWaits.insert(smallWaits.end(), other.smallWaits.begin(), other.smallWaits.end());
    largeWaits.insert(largeWaits.end(), other.largeWaits.begin(), other.largeWaits.end());
    due += other.due;
    got += other.got;
  }

  // Returns all its waits, sorted.
  std::vector<double> finish(double period) {
    figures->smallWaits = spreadOf(smallWaits);
    figures->largeWaits = spreadOf(largeWaits);
    std::vector<double> waits;
    std::ranges::merge(smallWaits, largeWaits, std::back_inserter(waits));
    figures->waits = spreadOf(waits);
    if (figures->quota > 0 && period > 0) {
      figures->utilisation = figures->gpuHours * 3600 / (figures->quota * period);
    }
    if (due > 0) figures->fairness = got / due;
    return waits;
  }
};

}  // namespace

Spread spreadOf(std::vector<double>& values) {
  if (values.empty()) return {};
  if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return {values.size(), sum / static_cast<double>(values.size()), percentileOf(values, 50),
          percentileOf(values, 95), values.back()};
}

void tally(const Setup& setup, const Trace& trace, const std::vector<Role>& roles,
           const std::vector<Fate>& fates, const std::vector<Shift>& shifts, double largeGpus,
           Run& run) {
  for (const auto& [name, endowment] : endowmentsOf(setup)) run.queues[name].quota = endowment.gpus;
  std::map<std::string, Meter> meters;
  std::vector<Meter*> meterOfRole;
  meterOfRole.reserve(roles.size());
  for (const Role& role : roles) {
    run.queues.try_emplace(role.clusterQueue);
    meterOfRole.push_back(&meters[role.clusterQueue]);
  }
  for (auto& [name, figures] : run.queues) meters[name].figures = &figures;

  std::map<double, std::vector<double>> bySize;
  for (std::size_t job = 0; job < fates.size(); ++job) {
    const Fate& fate = fates[job];
    const double gpus = roles[trace.jobs[job].request].gpus;
    Meter& meter = *meterOfRole[trace.jobs[job].request];
    ++meter.figures->jobs;
    meter.figures->neverStarted += fate.started ? 0 : 1;
    meter.figures->stoppedByLimit += fate.stoppedByLimit ? 1 : 0;
    meter.figures->preemptions += fate.preemptions;
    meter.figures->gpuHoursLost += fate.gpuHoursLost;
    if (!fate.started || fate.found) continue;
    (gpus >= largeGpus ? meter.largeWaits : meter.smallWaits).push_back(secondsOf(fate.waited));
    bySize[std::exp2(std::ceil(std::log2(gpus)))].push_back(secondsOf(fate.waited));
  }
  for (auto& [size, waits] : bySize) run.waitsBySize[size] = spreadOf(waits);

  const double period = secondsOf(run.until - run.from);
  for (const Shift& shift : shifts) {
    // It is reported apart, and would make its queue look starved for good.
    if (!fates[shift.job].started) continue;
    Meter& meter = *meterOfRole[trace.jobs[shift.job].request];
    meter.advance(secondsOf(shift.at - run.from), period);
    meter.held += shift.held;
    meter.waiting += shift.waiting;
  }
  Meter total{&run.total};
  for (auto& [name, meter] : meters) {
    meter.advance(period, period);
    meter.finish(period);
    total.add(meter);
  }
  const std::vector<double> waits = total.finish(period);
  for (std::size_t percent = 0; percent <= 100 && !waits.empty(); ++percent) {
    run.waitPercentiles.push_back(percentileOf(waits, percent));
  }
}

}  // namespace muster::simulate
