#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/types.h"

namespace muster::cli::shadow {

enum class Act { Admission, Preemption };

struct Difference {
  Act act = Act::Admission;
  Key workload;
  // What the one did, and what the other would have done.
  std::string kueue;
  std::string muster;
};

// A decision of Kueue's or of muster's. Two agree if these are equal.
struct Decision {
  Act act = Act::Admission;
  Key workload;
  // For an admission: its queue, and the counts and flavors.
  std::string clusterQueue;
  std::string assignment;

  static Decision admitting(const Key& workload, const api::Admission& admission);
  static Decision preempting(const Key& victim) { return {Act::Preemption, victim}; }
  auto operator<=>(const Decision&) const = default;
};

// Compares what Kueue does with what muster would do in the same state.
class Referee {
 public:
  // Kueue acts on caches that lag, so a decision that muster wanted this recently still agrees.
  static constexpr Duration kMemory = std::chrono::seconds(2);

  // Kueue has `patience` to make a decision that muster wants.
  explicit Referee(Duration patience) : patience_(patience) {}

  // All that muster would do now.
  void expect(const engine::Decisions& decisions, Instant now);
  bool expects(const Decision& decision, Instant now) const;
  // Kueue has made it. Nothing if they agree.
  std::optional<Difference> judge(const Decision& decision, Instant now);
  // What muster has wanted for too long, each once.
  std::vector<Difference> overdue(Instant now);

 private:
  struct Wish {
    Instant since;
    // Absent while muster still wants it.
    std::optional<Instant> until;
    // For a victim.
    Key preemptor;
    bool reported = false;
  };

  std::string ownChoice(const Decision& made);

  Duration patience_;
  std::map<Decision, Wish> wishes_;
  std::unordered_map<Key, std::shared_ptr<const engine::WaitingReason>> waits_;
  // A Kueue that is working through a backlog is slow, and not of another mind.
  std::map<std::string, Instant> lastAdmissionIn_;
};

}  // namespace muster::cli::shadow
