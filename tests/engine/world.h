#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace muster::engine::test {

inline constexpr Time kStart{std::chrono::seconds(1'700'000'000)};

// "cpu=2 memory=1Gi"
ResourceList resources(std::string_view text);
std::string textOf(const ResourceList& list);
// "spot: cpu=4/b2/l1 memory=8Gi | reserved: cpu=2 memory=1Gi ; gpus: gpu=8". A bar parts flavors
// and a semicolon groups; b and l are the borrowing and lending limits. The default flavor is f.
std::vector<api::ResourceGroup> quotas(std::string_view text);

api::Config fairConfig();
// MUSTER_ENGINE_SEEDS asks for a longer run.
int seedsOr(int quick);

using Tweak = std::function<void(api::ClusterQueueSpec&)>;
Tweak preempting(api::PreemptionPolicy within, api::PreemptionPolicy reclaim);
void strict(api::ClusterQueueSpec& spec);

// An engine, and a controller that confirms each of its decisions.
class World {
 public:
  explicit World(const api::Config& config = api::defaultConfig()) : engine(config) {}

  // Also adds its flavors, and a LocalQueue of the same name.
  void queue(const std::string& name, const std::string& cohort, std::string_view quota,
             const Tweak& tweak = {}, const StringMap& annotations = {});
  void cohort(const std::string& name, const std::string& parent, std::string_view quota = {});
  void flavor(const std::string& name, const api::ResourceFlavorSpec& spec = {});
  void localQueue(const std::string& name, const api::LocalQueueSpec& spec);

  // One pod. Each is a second younger than the last.
  void submit(const std::string& name, const std::string& queue, std::string_view requests,
              std::int32_t priority = 0);
  // Submits it and expects it to be admitted at once.
  void start(const std::string& name, const std::string& queue, std::string_view requests,
             std::int32_t priority = 0);
  void edit(const std::string& name, const std::function<void(WorkloadEntry&)>& change);
  void finish(const std::string& name);
  // Its pods are gone, and it waits again.
  void release(const std::string& name);
  // A new engine that knows only what is stored.
  void restart(const api::Config& config = api::defaultConfig());

  // Schedules, and tells what happened: "+admitted -victim".
  std::string run();
  // "Reason: message"
  std::string why(const std::string& name) const { return reasons_.at(name); }
  // "count flavor..." for each pod set.
  std::string assigned(const std::string& name) const;
  // "flavor/resource=total(borrowed)" for each that is not zero.
  std::string reserved(const std::string& queue) const;

  Engine engine;
  Time now = kStart;
  bool hasNodes = false;
  Decisions last;
  std::map<std::string, WorkloadEntry> entries;
  std::map<std::string, api::ClusterQueue> queues;

 private:
  // Tells the engine, now and after a restart.
  void store(const std::function<void(Engine&)>& change);

  std::vector<std::function<void(Engine&)>> stored_;
  std::map<std::string, std::string> reasons_;
  std::map<std::string, api::ResourceFlavor> flavors_;
};

}  // namespace muster::engine::test
