#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/time.h"

namespace muster::api {
struct QueueRules;
struct Workload;
}  // namespace muster::api

namespace muster::insight::forecast {

// What a run time rests on, from the firmest to the weakest.
enum class Basis : std::uint8_t { MaximumExecutionTime, ActiveDeadline, History, Unknown };

struct RunTime {
  // Of one run, from its start. Absent if the basis is Unknown.
  std::optional<Duration> length;
  Basis basis = Basis::Unknown;
  // For History, the runs of which it is the median.
  std::size_t runs = 0;

  bool operator==(const RunTime&) const = default;
};

// Such as "the median of 5 similar runs, 2h0m0s".
std::string describe(const RunTime& runTime);

// What makes jobs similar, from the closest likeness to the loosest.
struct Likeness {
  // All are within one namespace and size: the same containers, the same name but for its numbered
  // words, and the same LocalQueue. Zero where nothing is known.
  std::array<std::uint64_t, 3> hashes{};
};

struct Traits {
  std::string_view ns;
  std::string_view name;
  std::string_view localQueue;
  std::uint64_t containersHash = 0;
  std::uint64_t sizeHash = 0;
};

Likeness likenessOf(const Traits& traits);
Likeness likenessOf(const api::Workload& workload);

// The last runs of similar jobs. It keeps at most kMostKinds kinds of kRunsKept runs, which is
// under 2 MiB, and forgets the kinds that have not run for longest.
class RunHistory {
 public:
  static constexpr std::size_t kMostKinds = 16'384;
  static constexpr std::size_t kRunsKept = 15;

  void record(const Likeness& likeness, Duration length);
  // Records the last run of a Workload that has succeeded, and ignores any other. Call it once.
  void note(const api::Workload& workload);
  // Only runs that took longer than `elapsed` count, since the job has outlasted the others.
  RunTime estimate(const Likeness& likeness, Duration elapsed) const;
  std::size_t kinds() const { return recent_.size() + older_.size(); }

 private:
  struct Runs {
    std::array<std::uint32_t, kRunsKept> seconds{};
    std::uint8_t count = 0;
    std::uint8_t next = 0;
  };

  const Runs* find(std::uint64_t hash) const;

  // When the first is full, it replaces the second.
  std::unordered_map<std::uint64_t, Runs> recent_;
  std::unordered_map<std::uint64_t, Runs> older_;
};

struct RunFacts {
  // What is left of the limit that muster enforces, at the start of this run.
  std::optional<Duration> limit;
  std::optional<Duration> activeDeadline;
  Likeness likeness;
  // Since the start of this run, or zero.
  Duration elapsed{};
};

// `rules` are those of its ClusterQueue. The job's deadline is zero if it has none or is not known.
RunFacts runFactsOf(const api::Workload& workload, const api::QueueRules& rules,
                    std::int64_t jobDeadlineSeconds, Time now);

// The limit or the deadline, whichever is first, and with neither the history.
RunTime estimateRunTime(const RunFacts& facts, const RunHistory& history);

}  // namespace muster::insight::forecast
