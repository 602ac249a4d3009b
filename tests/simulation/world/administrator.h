#pragma once

#include "api/config.h"
#include "tests/simulation/world/world.h"

namespace muster::simulation {

inline constexpr const char* kGpu = "nvidia.com/gpu";
// Each flavor's nodes have this label, with the flavor's name.
inline constexpr const char* kPoolLabel = "example.com/pool";

api::Config randomConfig(Timeline& timeline);

// Lays out a random tree of cohorts and queues, and then keeps changing it.
class Administrator {
 public:
  explicit Administrator(World& world);

  void act();
  // Brings back all that was deleted or stopped, with quota for every Job. An object that is still
  // being deleted needs a later call.
  void makeRoomForAll();

  const std::vector<Key>& localQueues() const { return localQueues_; }
  const std::vector<std::string>& flavors() const { return flavors_; }

 private:
  void define(const api::Resource& resource, Json object);
  void defineQueue(int index);
  Json randomBackfillRules();
  Json randomQueueSpec();
  Json randomQuota(bool hasParent, int most);
  Json randomPreemption();
  void setRandomPlace(Json& spec, std::string_view parentField, const std::string& parent,
                      int most);
  void editOne(const api::Resource& resource, const std::function<void(Json& spec)>& change);
  void deleteOne(const api::Resource& resource);
  void restoreDeleted();

  World& world_;
  Timeline& timeline_;
  std::vector<std::string> flavors_;
  // With an empty name for none.
  std::vector<std::string> cohorts_{""};
  std::vector<Key> localQueues_;
  std::vector<std::pair<api::Resource, Json>> manifests_;
};

}  // namespace muster::simulation
