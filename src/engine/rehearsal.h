#pragma once

#include <vector>

#include "engine/engine.h"

namespace muster::engine {

// A copy of the engine with no controllers behind it. Its owner plays their part with these moves,
// each of which ignores a Workload that it does not apply to. It works out no waiting reasons.
class Rehearsal {
 public:
  enum class Stage : std::uint8_t { Waiting, Held, Holding, Leaving };

  struct Member {
    Key key;
    Stage stage = Stage::Waiting;
    // Absent until its checks have passed.
    std::optional<Time> admittedAt;
    // It is leaving because it was preempted, so it will wait again.
    bool preempted = false;
    // Equal for Workloads that compete for quota or nodes.
    std::uint32_t rivals = 0;
  };

  explicit Rehearsal(Engine engine);

  Engine& engine() { return engine_; }
  // In the order in which the engine heard of them.
  std::vector<Member> members();
  // As in `Member`. Absent for an unknown Workload.
  std::optional<std::uint32_t> rivalsOf(const Key& key);
  bool anyWaits() const;

  // Its checks have passed and its pods are ready. Returns when its enforced limit ends it.
  std::optional<Time> start(const Key& key, Time now);
  // Its pods are gone, and it waits again with what is left of its limit.
  void requeue(const Key& key, Time now);
  // Its back-off is over.
  void letGo(const Key& key);
  // It and its pods are gone.
  void end(const Key& key);

 private:
  Engine engine_;
};

}  // namespace muster::engine
