#pragma once

#include <random>

#include "engine/engine.h"
#include "tests/engine/model.h"

namespace muster::engine::test {

// A random cluster, told alike to a model and to an engine.
class Scenario {
 public:
  explicit Scenario(std::uint64_t seed);

  // One arrival, finish, stop, refused eviction or edit.
  void disturb();
  // The pods of one leaving job are gone. Returns false if none is leaving.
  bool releaseOne();
  // Runs the engine and confirms its decisions to it. The model is left to the caller.
  Decisions schedule();
  // Makes the model follow the engine, for a test that does not run the reference.
  void follow(const Decisions& decisions);
  // A new engine, told everything in another order.
  Engine freshStart() const;
  int pass() const { return pass_; }

  Model model;
  Engine engine;

 private:
  int upTo(int bound) { return static_cast<int>(random_() % bound); }
  bool oneIn(int odds) { return upTo(odds) == 0; }
  template <class T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[upTo(static_cast<int>(choices.size()))];
  }
  std::optional<int> anyJobIn(std::initializer_list<Phase> phases);
  void drawQuota(int index);
  void drawPolicies(ModelNode& node);
  void submit();
  void editNode();
  api::Config config() const;
  void tellNode(Engine& target, int index) const;

  std::mt19937_64 random_;
  int cohorts_ = 0;
  int pass_ = 0;
  // Half the clusters have one resource in one flavor, where contention is fiercest.
  bool simple_ = false;
  std::vector<WorkloadEntry> entries_;
};

int jobNumber(const Key& key);
ModelPlacement placementOf(const api::Admission& admission);

}  // namespace muster::engine::test
