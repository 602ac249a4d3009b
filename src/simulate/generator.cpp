#include "simulate/generator.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace muster::simulate {
namespace {

// Of a queue's 100 programs, how many take 1, 2, 4 and so on GPUs.
constexpr std::array<int, 7> kProgramsBySize{55, 15, 12, 11, 4, 2, 1};
constexpr int kGpusPerNode = 8;
constexpr double kMedianSeconds = 1800;
// The spreads of the logarithm of a run time: between programs, and between the runs of one.
constexpr double kProgramSpread = 1.2;
constexpr double kRunSpread = 0.3;
constexpr double kLongestSeconds = 24 * 3600;
// People ask for a round time that is well above what they need.
constexpr double kLimitMargin = 1.5;
constexpr std::array<std::int32_t, 9> kLimits{900,   1800,  3600,  7200,  14400,
                                              28800, 43200, 86400, 172800};
constexpr Time kFirstDay = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);

// The standard's distributions differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  double uniform() { return static_cast<double>(bits_() >> 11) * 0x1p-53; }
  double around(double median, double spread) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    return std::clamp(median * std::exp(spread * normal), 1.0, kLongestSeconds);
  }

 private:
  std::mt19937_64 bits_;
};

struct Program {
  std::string name;
  std::uint32_t request = 0;
  double seconds = 0;
  // Of this program and all before it.
  double odds = 0;
};

double gpusOf(const Request& request) {
  return static_cast<double>(request.gpus * request.pods);
}

void addPrograms(const std::string& queue, const Endowment& endowment, Dice& dice, Trace& trace,
                 std::vector<Program>& programs) {
  const std::size_t first = programs.size();
  double work = 0;
  int gpus = 1;
  for (const int count : kProgramsBySize) {
    trace.requests.push_back({.queue = queue,
                              .pods = std::max(gpus / kGpusPerNode, 1),
                              .gpus = std::min(gpus, kGpusPerNode)});
    for (int i = 0; i < count; ++i) {
      // Numbers in a name tell runs apart, not programs.
      const std::size_t index = programs.size() - first;
      programs.push_back({fmt::format("train-{:c}{:c}", 'a' + index / 26, 'a' + index % 26),
                          static_cast<std::uint32_t>(trace.requests.size() - 1),
                          dice.around(kMedianSeconds, kProgramSpread)});
      work += gpus * programs.back().seconds;
    }
    if (2 * gpus <= endowment.largest) gpus *= 2;
  }
  for (std::size_t i = first; i < programs.size(); ++i) {
    programs[i].odds = (i == 0 ? 0 : programs[i - 1].odds) + endowment.gpus / work;
  }
}

}  // namespace

Result<Trace> generateTrace(const Setup& setup, const Recipe& recipe) {
  Trace trace{.source = fmt::format("generated at load {} from seed {}", recipe.load, recipe.seed)};
  Dice dice(recipe.seed);
  std::vector<Program> programs;
  double quota = 0;
  for (const auto& [queue, endowment] : endowmentsOf(setup)) {
    if (endowment.gpus <= 0) continue;
    quota += endowment.gpus;
    addPrograms(queue, endowment, dice, trace, programs);
  }
  if (programs.empty()) return Error{"no ClusterQueue has quota for GPUs to generate jobs for"};

  double work = 0;
  std::vector<double> moments(recipe.jobs);
  trace.jobs.reserve(recipe.jobs);
  for (double& moment : moments) {
    moment = dice.uniform();
    const Program& program = *std::ranges::lower_bound(
        programs, dice.uniform() * programs.back().odds, {}, &Program::odds);
    const double seconds = std::ceil(dice.around(program.seconds, kRunSpread));
    work += seconds * gpusOf(trace.requests[program.request]);
    trace.jobs.push_back({.name = fmt::format("{}-{}", program.name, trace.jobs.size()),
                          .request = program.request,
                          .seconds = static_cast<std::int32_t>(seconds),
                          .limit = *std::ranges::lower_bound(kLimits, kLimitMargin * seconds)});
  }
  const std::chrono::duration<double> span(work / (recipe.load * quota));
  if (span > std::chrono::years(1000)) {
    return Error{"so many jobs would take this quota over 1000 years; generate fewer"};
  }
  std::ranges::sort(moments);
  for (std::size_t i = 0; i < moments.size(); ++i) {
    trace.jobs[i].submit = kFirstDay + std::chrono::floor<std::chrono::seconds>(span * moments[i]);
  }
  return trace;
}

}  // namespace muster::simulate
