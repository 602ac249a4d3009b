#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/core.h"
#include "api/node.h"
#include "api/pod_view.h"
#include "api/storage.h"
#include "fit/requests.h"

namespace muster::fit {

// What one pod takes, itself included, by the numbers that a Catalog gives to resources.
struct Demand {
  struct Item {
    std::size_t resource = 0;
    Amount amount = 0;

    bool operator==(const Item&) const = default;
  };

  std::vector<Item> items;

  bool operator==(const Demand&) const = default;
};

// The facts that all copies of a snapshot share. For one thread.
class Catalog {
 public:
  void add(std::shared_ptr<const api::Namespace> ns);
  void add(std::shared_ptr<const api::PersistentVolume> volume);
  void add(std::shared_ptr<const api::PersistentVolumeClaim> claim);

  const StringMap& namespaceLabels(const std::string& name) const;
  // Null if there is none.
  const api::PersistentVolume* volume(const std::string& name) const;
  const api::PersistentVolumeClaim* claim(const Key& key) const;

  // These number resources as they meet them. A Demand lives as long as the catalog.
  std::size_t resourceId(const std::string& name);
  const Demand& demandOf(const api::PodView& pod);
  const std::string& resourceName(std::size_t id) const { return resourceNames_[id]; }

 private:
  template <class K, class T>
  using Index = std::unordered_map<K, std::shared_ptr<const T>>;

  Index<std::string, api::Namespace> namespaces_;
  Index<std::string, api::PersistentVolume> volumes_;
  Index<Key, api::PersistentVolumeClaim> claims_;
  std::vector<std::string> resourceNames_;
  std::unordered_map<std::string, std::size_t> resourceIds_;
  std::unordered_map<std::shared_ptr<const api::PodShape>, Demand> demands_;
};

// Whoever keeps room for pods that are yet to come. Zero stands for pods that are there.
using Holder = int;

// Equal pods on one node.
struct Resident {
  api::PodViewPtr pod;
  int count = 1;
  Holder holder = 0;
  // Room that is kept for this many more, in case they come here and not where they were planned.
  int slack = 0;
  // It takes room, but no longer counts towards a topology spread.
  bool terminating = false;
};

// A node and what is on it.
class Host {
 public:
  Host(std::shared_ptr<const api::Node> node, Catalog& catalog);

  const api::Node& node() const { return *node_; }
  const StringMap& labels() const { return node_->metadata.labels; }
  const std::vector<Resident>& residents() const { return residents_; }
  // What the pods that are there leave. It can be negative.
  Amount free(std::size_t resource) const;
  Amount reserved(std::size_t resource) const;
  bool hasReservations() const { return reservations_ > 0; }
  bool isHeldBy(Holder holder) const;
  // Whether any resident has an anti-affinity.
  bool repels() const { return repels_; }

  void add(Resident resident, const Demand& demand);
  void release(Holder holder, Catalog& catalog);

  // It takes new pods.
  bool open = true;
  // It counts as part of the cluster, with its pods.
  bool present = true;
  // It is yet to be made from a template, and will have a name and a host name of its own.
  bool fresh = false;

 private:
  struct Balance {
    Amount free = 0;
    Amount reserved = 0;
  };

  Balance& balance(std::size_t resource);

  std::shared_ptr<const api::Node> node_;
  std::vector<Balance> balances_;
  std::vector<Resident> residents_;
  int reservations_ = 0;
  bool repels_ = false;
};

using HostId = std::size_t;

// Nodes and their pods. Copies share each host until they change it, so a what-if is cheap.
class Snapshot {
 public:
  Catalog& catalog() const { return *catalog_; }
  std::size_t size() const { return hosts_.size(); }
  const Host& operator[](HostId id) const { return *hosts_[id]; }
  Host& edit(HostId id);

  HostId add(Host host);
  HostId addNode(std::shared_ptr<const api::Node> node);
  void removeLast() { hosts_.pop_back(); }
  void addPod(HostId id, Resident resident);
  void release(Holder holder);

 private:
  std::shared_ptr<Catalog> catalog_ = std::make_shared<Catalog>();
  std::vector<std::shared_ptr<Host>> hosts_;
};

}  // namespace muster::fit
