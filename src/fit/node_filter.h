#pragma once

#include <limits>
#include <string>
#include <vector>

#include "fit/snapshot.h"

namespace muster::fit {

inline constexpr int kAnyNumber = std::numeric_limits<int>::max();

// Those of kube-scheduler's filters that look at one node alone, for copies of one pod.
class NodeFilter {
 public:
  // The catalog must outlive it.
  NodeFilter(api::PodViewPtr pod, Catalog& catalog);

  const api::PodViewPtr& pod() const { return pod_; }
  const Demand& demand() const { return *demand_; }
  // A constraint that cannot be evaluated, such as "uses resource claims", or empty. The other
  // answers ignore it, so ask this first.
  const std::string& unknown() const { return unknown_; }
  // Whether `unknown` is a claim that may yet be bound.
  bool awaitsClaim() const { return awaitsClaim_; }
  bool usesCsiVolumes() const;

  // How many more the host takes.
  int room(const Host& host) const;
  // The same if nothing were reserved, which is how kube-scheduler sees it.
  int unreservedRoom(const Host& host) const;
  // Why `room` is zero, such as "too little cpu". Empty if it is not.
  std::string obstacle(const Host& host) const;

  // The filters that need nothing but the Node: its cordon, labels and taints.
  static bool admits(const api::PodShape& pod, const api::Node& node) {
    return barOn(pod, node) == Bar::None;
  }
  static std::string obstacle(const api::PodShape& pod, const api::Node& node);

 private:
  enum class Bar { None, Closed, Unschedulable, Taint, Selector, Volume, Port };

  void resolveClaim(const std::string& name);
  static Bar barOn(const api::PodShape& pod, const api::Node& node);
  Bar barOn(const Host& host, bool reservations) const;
  int count(const Host& host, bool reservations) const;
  bool hasPortConflict(const Host& host, bool reservations) const;

  api::PodViewPtr pod_;
  const Catalog* catalog_;
  const Demand* demand_;
  std::vector<const api::PersistentVolume*> volumes_;
  // The topology keys by which the pod keeps away from its own copies.
  std::vector<std::string> solitaryKeys_;
  std::string unknown_;
  bool awaitsClaim_ = false;
};

}  // namespace muster::fit
