#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "api/workload.h"
#include "gpu/accelerators.h"
#include "insight/usage/record.h"

// From Workloads to GPU time. All times are whole seconds, as in a Workload's conditions.
namespace muster::insight {

// Devices by row.
using Charges = std::map<UsageKey, std::int64_t>;

// One reservation of one Workload, as far as the stored object tells.
struct Stint {
  Time start;
  // Set once it has finished.
  std::optional<Time> end;
  Charges charges;
};

// Absent unless it has, or ended with, a reservation of devices in this cluster.
std::optional<Stint> stintOf(const api::Workload& workload, const gpu::Accelerators& accelerators,
                             std::span<const std::string> labels);
// A quick test of whether it can have held anything after `time`.
bool mayHoldAfter(const api::Workload& workload, Time time);

struct Span {
  std::shared_ptr<const Charges> charges;
  Time from;
  // Time::max() while it lasts.
  Time to;
  // From 0 to 1, if it is known.
  std::optional<double> load;
};

// In the order of their days.
using UsageRecords = std::vector<std::shared_ptr<const UsageRecord>>;

// Where the records end. One of a later day, left by a clock that ran ahead, is passed over.
Time recordedThrough(const UsageRecords& records, Time now);
// What the spans hold on the first day with any use between the two times.
std::optional<UsageDay> firstUse(std::span<const Span> spans, Time from, Time to);

// Remembers who held what and when, until the records have it.
class Meter {
 public:
  // Takes each version of a Workload up to the first that has finished. No stint means that it
  // holds nothing, or is gone. Returns whether the rate of use has changed.
  bool note(const Key& workload, std::optional<Stint> stint, Time now);
  // The load stands for the time since the last sample, back to `earliest`, and until the next.
  void sample(const Key& workload, std::optional<double> load, Time earliest, Time now);
  void forgetBefore(Time time);

  std::vector<Span> spans() const;
  // Those that hold devices now, and how many.
  std::vector<std::pair<Key, std::int64_t>> holders() const;
  bool anyHolder() const { return !open_.empty(); }
  bool empty() const { return open_.empty() && closed_.empty(); }

 private:
  struct Open {
    Time start;
    Span span;
  };

  // Keeps the part before `time`, and leaves the rest open.
  void cut(Span& span, Time time);

  std::unordered_map<Key, Open> open_;
  std::vector<Span> closed_;
};

}  // namespace muster::insight
