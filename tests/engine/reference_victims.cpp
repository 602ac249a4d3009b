#include <algorithm>

#include "tests/engine/reference.h"

namespace muster::engine::test {
namespace {

using Victims = std::vector<ModelVictim>;

bool goesBefore(const Model& model, int a, int b) {
  const auto key = [&](int job) {
    return std::tuple(model.jobs[job].priority, -model.jobs[job].reservedIn, -job);
  };
  return key(a) < key(b);
}

template <class T>
bool has(const std::vector<T>& list, const T& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

struct Hunt {
  const Model& model;
  int job;
  Amounts usage;
  int queue = model.jobs[job].queue;
  const api::Preemption& policy = model.nodes[queue].preemption;
  Book start = model.promised();
  Amounts contested = contestedIn(model, start, queue, usage);
  std::vector<int> candidates = candidatesFor(model, job, contested);
  std::vector<int> path = model.pathOf(queue);

  int queueOf(int other) const { return model.jobs[other].queue; }

  Book without(const Victims& victims) const {
    Book book = start;
    for (const ModelVictim& victim : victims) {
      book = plus(book, queueOf(victim.job), model.jobs[victim.job].placement.usage, -1);
    }
    return book;
  }

  bool suffice(const Victims& victims, bool mayBorrow) const {
    const Book book = without(victims);
    return model.fits(book, queue, usage) &&
           (mayBorrow || !model.exceeds(plus(book, queue, usage), queue, usage));
  }

  Victims fewest(Victims victims, bool mayBorrow) const {
    for (auto i = std::ssize(victims) - 1; i >= 0; --i) {
      Victims fewer = victims;
      fewer.erase(fewer.begin() + i);
      if (suffice(fewer, mayBorrow)) victims = fewer;
    }
    return victims;
  }

  // The other job's queue and cohorts below the common one.
  std::vector<int> theirPath(int other) const {
    std::vector<int> theirs = model.pathOf(queueOf(other));
    std::erase_if(theirs, [&](int node) { return has(path, node); });
    return theirs;
  }

  // The preemptor's.
  std::vector<int> ownPath(int other) const {
    std::vector<int> own = path;
    std::erase_if(own, [&](int node) { return has(model.pathOf(queueOf(other)), node); });
    return own;
  }

  bool borrows(const Book& book, int other) const {
    return std::ranges::all_of(theirPath(other),
                               [&](int node) { return model.exceeds(book, node, contested); });
  }
};

struct ClassicalHunt : Hunt {
  // 0 where a node on the preemptor's side covers it, 1 for other borrowers, 2 for its own queue.
  int classOf(int other) const {
    if (queueOf(other) == queue) return 2;
    const Book admitted = plus(start, queue, usage);
    return std::ranges::all_of(ownPath(other),
                               [&](int node) { return model.exceeds(admitted, node, usage); });
  }

  Victims attempt(bool mayBorrow) const {
    Victims victims;
    for (const int other : candidates) {
      const int priority = model.jobs[other].priority;
      const int kind = classOf(other);
      const bool yields = kind == 1 && priority < model.jobs[job].priority &&
                          policy.borrowWithinCohort.policy != api::PreemptionPolicy::Never &&
                          priority <= policy.borrowWithinCohort.maxPriorityThreshold.value_or(99);
      if (!borrows(without(victims), other) || (kind == 1 && mayBorrow && !yields)) continue;
      victims.push_back({other, kind == 2 ? "InClusterQueue"
                                : yields  ? "InCohortReclaimWhileBorrowing"
                                          : "InCohortReclamation"});
      if (suffice(victims, mayBorrow)) return fewest(victims, mayBorrow);
    }
    return {};
  }

  Victims run() {
    std::erase_if(candidates, [&](int other) { return !borrows(start, other); });
    std::ranges::stable_sort(candidates, {}, [&](int other) { return classOf(other); });
    if (candidates.empty()) return {};
    const bool never = policy.borrowWithinCohort.policy == api::PreemptionPolicy::Never;
    const bool atNominal = model.exceeds(plus(start, queue, {1, 1, 1, 1, 1}), queue, contested);
    if (classOf(candidates[0]) == 2 || (never && atNominal)) return attempt(true);
    const bool borrowFirst = !never || classOf(candidates[0]) == 0;
    const Victims first = attempt(borrowFirst);
    return first.empty() ? attempt(!borrowFirst) : first;
  }
};

struct FairHunt : Hunt {
  struct Test {
    int victim;
    ModelShare before;
    std::optional<ModelShare> after;
  };

  std::vector<Test> tests = {};

  ModelShare shareWithout(const Victims& victims, int node) const {
    return model.share(plus(without(victims), queue, usage), node);
  }

  bool passes(const Victims& victims, const Test& test) const {
    const ModelShare own = shareWithout(victims, ownPath(test.victim).back());
    return own < test.before && (!test.after || own <= *test.after);
  }

  // Follows the highest share down to a queue, and gives its first candidate.
  int next(const Victims& victims, std::vector<int> open) const {
    const Book book = without(victims);
    std::erase_if(open, [&](int other) { return !borrows(book, other); });
    for (int node = path.back(); !open.empty() && !model.nodes[node].isQueue;) {
      const auto sideOf = [&](int other) {
        const std::vector<int> up = model.pathOf(queueOf(other));
        return *(std::ranges::find(up, node) - 1);
      };
      const int side = sideOf(std::ranges::max(open, {}, [&](int other) {
        const int child = sideOf(other);
        const bool isQueue = model.nodes[child].isQueue;
        return std::tuple(shareWithout(victims, child), isQueue ? -99 : -child, child != queue);
      }));
      std::erase_if(open, [&](int other) { return sideOf(other) != side; });
      node = side;
    }
    return open.empty() ? -1 : open.front();
  }

  // Takes the first of the queue's open candidates that passes, and closes those it has tried.
  void takeFrom(int target, api::PreemptionStrategy strategy, Victims& victims,
                std::vector<int>& open) {
    const bool withinNominal = !model.exceeds(plus(start, queue, usage), queue, contested);
    for (const int other : std::vector(open)) {
      if (queueOf(other) != target) continue;
      std::erase(open, other);
      if (target == queue) return victims.push_back({other, "InClusterQueue"});
      if (withinNominal) return victims.push_back({other, "InCohortReclamation"});
      Test test{other, shareWithout(victims, theirPath(other).back())};
      victims.push_back({other, "InCohortFairSharing"});
      if (strategy == api::PreemptionStrategy::LessThanOrEqualToFinalShare) {
        test.after = shareWithout(victims, theirPath(other).back());
      }
      if (passes(victims, test)) return tests.push_back(test);
      victims.pop_back();
    }
  }

  Victims enough() {
    Victims victims;
    tests.clear();
    for (const api::PreemptionStrategy strategy : model.strategies) {
      std::vector<int> open = candidates;
      for (const ModelVictim& victim : victims) std::erase(open, victim.job);
      for (int other = next(victims, open); other >= 0; other = next(victims, open)) {
        takeFrom(queueOf(other), strategy, victims, open);
        if (suffice(victims, true)) return victims;
      }
    }
    return {};
  }

  Victims run() {
    const Victims all = enough();
    const Victims needed = fewest(all, true);
    const auto isNeeded = [&](int other) {
      return std::ranges::count(needed, other, &ModelVictim::job) > 0;
    };
    const std::size_t before = candidates.size();
    for (const Test& test : tests) {
      if (!isNeeded(test.victim) || passes(needed, test)) continue;
      for (const ModelVictim& victim : all) {
        const bool helped = has(model.pathOf(queueOf(victim.job)), ownPath(test.victim).back());
        if (helped && !isNeeded(victim.job)) std::erase(candidates, victim.job);
      }
    }
    return candidates.size() == before ? needed : run();
  }
};

}  // namespace

bool mayPreempt(const Model& model, int job, int other) {
  using enum api::PreemptionPolicy;
  const ModelJob& a = model.jobs[job];
  const ModelJob& b = model.jobs[other];
  const api::Preemption& policies = model.nodes[a.queue].preemption;
  const auto policy =
      a.queue == b.queue ? policies.withinClusterQueue : policies.reclaimWithinCohort;
  if (policy == Never || model.rootOf(a.queue) != model.rootOf(b.queue)) return false;
  return policy == Any || a.priority > b.priority ||
         (policy == LowerOrNewerEqualPriority && a.priority == b.priority && job < other);
}

Amounts contestedIn(const Model& model, const Book& book, int queue, const Amounts& usage) {
  Amounts contested{};
  for (int pair = 0; pair < kPairs; ++pair) {
    if (usage[pair] > 0 && usage[pair] > model.available(book, queue, pair))
      contested[pair] = usage[pair];
  }
  return contested;
}

std::vector<int> candidatesFor(const Model& model, int job, const Amounts& contested) {
  std::vector<int> candidates;
  for (int other = 0; other < std::ssize(model.jobs); ++other) {
    if (model.jobs[other].phase == Phase::Running && mayPreempt(model, job, other) &&
        overlap(model.jobs[other].placement.usage, contested) &&
        !model.jobs[job].evicted.contains(other)) {
      candidates.push_back(other);
    }
  }
  std::ranges::sort(candidates, [&](int a, int b) { return goesBefore(model, a, b); });
  return candidates;
}

std::vector<ModelVictim> victimsFor(const Model& model, int job, const Amounts& usage) {
  const Hunt hunt{model, job, usage};
  return model.strategies.empty() ? ClassicalHunt{hunt}.run() : FairHunt{hunt}.run();
}

}  // namespace muster::engine::test
