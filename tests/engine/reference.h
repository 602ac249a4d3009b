#pragma once

#include "tests/engine/model.h"

// The engine's policy with nothing kept from one step to the next: no buckets, bounds, cursors or
// waking. Every step sums the jobs again and asks each waiting one in turn.
namespace muster::engine::test {

struct ModelVictim {
  int job = 0;
  std::string reason;
};

// Whether the first job's queue lets it preempt the second.
bool mayPreempt(const Model& model, int job, int other);
// The pairs in which the usage does not fit.
Amounts contestedIn(const Model& model, const Book& book, int queue, const Amounts& usage);
// Running jobs that `job` may preempt for those pairs, the first to go first.
std::vector<int> candidatesFor(const Model& model, int job, const Amounts& contested);
// Empty if there are none.
std::vector<ModelVictim> victimsFor(const Model& model, int job, const Amounts& usage);

std::string admissionText(int job, const ModelPlacement& placement);
std::string evictionText(int victim, int preemptor, const std::string& reason);

// Applies a pass to the model and returns its decisions.
std::set<std::string> referencePass(Model& model, int pass);

}  // namespace muster::engine::test
