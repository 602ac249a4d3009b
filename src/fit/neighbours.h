#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "fit/node_filter.h"

namespace muster::fit {

// A number for each domain of one topology key.
class DomainCounts {
 public:
  static constexpr int kNoDomain = -1;

  explicit DomainCounts(std::string key) : key_(std::move(key)) {}

  const std::string& key() const { return key_; }
  // kNoDomain if the node lacks the label.
  int domainOf(const Snapshot& snapshot, HostId id);
  int& operator[](int domain) { return counts_[static_cast<std::size_t>(domain)]; }
  // The id may be given to another host.
  void forget(HostId id);

 private:
  static constexpr int kNotLookedUp = -2;

  std::string key_;
  std::unordered_map<std::string, int> domains_;
  std::vector<int> domainOfHost_;
  std::vector<int> counts_;
};

// Those of kube-scheduler's filters that depend on the pods of other nodes, for copies of one pod:
// pod affinity, anti-affinity in both directions, topology spread and single-pod claims.
class Neighbours {
 public:
  // The snapshot must outlive it, and change only as `include` and `exclude` are told. `steeredTo`
  // stands for a node selector that the pod will get and that only these hosts match.
  Neighbours(const Snapshot& snapshot, api::PodViewPtr pod,
             const std::set<HostId>* steeredTo = nullptr);

  // How many may come to this host now, at least. More may follow once they have.
  int allowance(HostId id);
  // Why the allowance is zero, or empty.
  std::string obstacle(HostId id);
  // Whether an anti-affinity keeps the pod off this host.
  bool isRepelledFrom(HostId id);
  // Whether the allowance is zero and no further copy can change that.
  bool isBarredFrom(HostId id);

  // Counts copies that have come.
  void place(HostId id, int count);
  // For a host that has been added to the snapshot, or is about to be removed from it.
  void include(HostId id) { countHost(id, 1); }
  void exclude(HostId id);

 private:
  struct Spread {
    const api::SpreadConstraint* rule;
    bool countsItself;
    DomainCounts pods;
    // By domain, its eligible nodes.
    std::unordered_map<int, int> nodes;
    // How many domains have each number of pods.
    std::map<int, int> domainsWith;

    void change(int domain, int podChange, int nodeChange);
  };

  void countHost(HostId id, int sign);
  void countAffinities(HostId id, const api::PodView& other, int count);
  void countRepulsion(HostId id, const std::string& key, int count);
  void countSpread(HostId id, int sign);
  bool isEligible(const Spread& spread, HostId id) const;
  bool isAttractedTo(HostId id);
  bool attractsAll(const api::PodView& other) const;
  int spreadAllowance(Spread& spread, HostId id);

  const Snapshot& snapshot_;
  api::PodViewPtr pod_;
  const std::set<HostId>* steeredTo_;
  std::vector<DomainCounts> attraction_;
  int attractors_ = 0;
  bool attractsItself_ = false;
  std::vector<DomainCounts> repulsion_;
  std::vector<Spread> spread_;
  std::vector<std::string> singlePodClaims_;
  int claimUsers_ = 0;
};

}  // namespace muster::fit
