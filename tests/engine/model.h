#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/config.h"
#include "api/queues.h"

// A cluster in small integers, and the quota formulas as they would be written on paper. It shares
// no code with the engine.
namespace muster::engine::test {

// Cpu and gpu in flavor 0, the same in flavor 1, and a licence in a group of its own.
inline constexpr int kPairs = 5;
inline constexpr int kLicence = 4;
inline constexpr std::array<const char*, kPairs> kFlavorOf{"f0", "f0", "f1", "f1", "x"};
inline constexpr std::array<const char*, kPairs> kResourceOf{"cpu", "gpu", "cpu", "gpu", "licence"};
inline constexpr long kNoLimit = 1'000'000;

using Amounts = std::array<long, kPairs>;
// Each queue's usage, by node.
using Book = std::vector<Amounts>;
// Whether it is infinite, then its value.
using ModelShare = std::pair<bool, double>;

// Parents come before their children, and names sort as the indices do.
struct ModelNode {
  std::string name;
  int parent = -1;
  bool isQueue = false;
  const char* weight = "1";
  Amounts nominal{};
  Amounts borrowingLimit{};
  Amounts lendingLimit{};
  bool strict = false;
  api::Preemption preemption;
  api::FlavorFungibility fungibility;
};

struct ModelPodSet {
  int count = 1;
  std::optional<int> minCount;
  // Cpu, gpu and licence.
  std::array<long, 3> perPod{};
  std::optional<int> onlyFlavor;
};

struct ModelPlacement {
  // By pod set.
  std::vector<int> counts;
  std::vector<int> flavors;
  Amounts usage{};
};

enum class Phase { Waiting, Claiming, Running, Leaving, Gone };

// A job's index is its age: an earlier job was submitted in an earlier second.
struct ModelJob {
  int queue = 0;
  int priority = 0;
  std::vector<ModelPodSet> podSets;
  Phase phase = Phase::Waiting;
  ModelPlacement placement;
  // The pass that admitted it, and its place among claims.
  int reservedIn = 0;
  int claimNumber = 0;
  std::optional<int> preemptor;
  std::set<int> evicted;
  // How many jobs there were when it last preempted.
  int jobsAtEviction = 0;
  bool grew = false;
  bool mayGrow = true;
};

struct Model {
  // Empty without fair sharing.
  std::vector<api::PreemptionStrategy> strategies;
  std::vector<ModelNode> nodes;
  std::vector<ModelJob> jobs;

  std::vector<int> childrenOf(int node) const;
  // From the node to its root.
  std::vector<int> pathOf(int node) const;
  int rootOf(int node) const { return pathOf(node).back(); }
  int heightOf(int node) const;

  Book bookOf(std::initializer_list<Phase> phases) const;
  Book held() const { return bookOf({Phase::Running, Phase::Leaving}); }
  Book promised() const { return bookOf({Phase::Running, Phase::Claiming}); }

  long quota(int node, int pair) const;
  long unlent(int node, int pair) const;
  long used(const Book& book, int node, int pair) const;
  long available(const Book& book, int node, int pair) const;
  long capacity(int node, int pair) const;
  bool fits(const Book& book, int queue, const Amounts& usage) const;
  // In a pair where `pairs` is not zero.
  bool exceeds(const Book& book, int node, const Amounts& pairs) const;
  ModelShare share(const Book& book, int node) const;
};

Book plus(Book book, int queue, const Amounts& usage, int sign = 1);
bool overlap(const Amounts& a, const Amounts& b);

}  // namespace muster::engine::test
