#pragma once

#include "tests/simulation/replica.h"
#include "tests/simulation/world/garbage_collector.h"
#include "tests/simulation/world/job_controller.h"
#include "tests/simulation/world/kubelets.h"

namespace muster::simulation {

inline constexpr const char* kTeam = "team";

// One cluster with one queue and a muster of its own. A worker also runs pods.
class Site {
 public:
  // Only the manager has `workers`, which must outlive it.
  Site(Timeline& timeline, std::string name, api::Config config, int gpus,
       std::vector<Site*> workers = {});

  // A replica that exits is replaced.
  void startReplica(const Tampering& home = {}, const Tampering& abroad = {});
  Replica* leader() const;
  void enter(Phase phase);
  // From the manager only. Its own muster and its pods carry on.
  void cutOffFor(Duration span);

  const std::string name;
  ModelServer server;
  // For its own muster, and for the manager's calls to it.
  Weather weather;
  Weather fromManager;
  // When the latest cut ends.
  Time cutOffUntil;

 private:
  class Connector;

  void defineQueues(int gpus);
  void defineWorkers();

  Timeline& timeline_;
  api::Config config_;
  std::vector<Site*> workers_;
  World world_;
  GarbageCollector collector_;
  std::optional<JobController> jobController_;
  std::optional<Kubelets> kubelets_;
  // What the manager's calls meet now, and the lines that they take.
  Weather onTheLine_;
  std::vector<Connection*> callers_;
  std::vector<std::unique_ptr<Replica>> replicas_;
};

}  // namespace muster::simulation
