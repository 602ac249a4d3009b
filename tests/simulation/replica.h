#pragma once

#include "controllers/control_plane.h"
#include "controllers/multikueue/connector.h"
#include "kube/leader_election.h"
#include "tests/simulation/faults/connection.h"

namespace muster::simulation {

// One life of one `muster run`: the real control plane and election, on a simulated thread.
class Replica {
 public:
  struct Hooks {
    std::function<void(const Connection&, const CallPtr&)> sent;
    std::function<void()> exited;
    Tampering tampering;
    bool accounts = false;
    // Set for a manager. Its second argument crashes the replica.
    std::function<std::unique_ptr<controllers::WorkerConnector>(Process&, std::function<void()>)>
        connector;
  };

  Replica(Timeline& timeline, ModelServer& server, const Weather& weather, std::string name,
          const api::Config& config, Hooks hooks);

  void crash();
  // As on SIGTERM.
  void stop();
  void freezeFor(Duration span);

  bool alive() const { return process_.alive(); }
  bool leading() const { return alive() && election_->leading() && plane_->leading(); }
  bool waitsInVain() const { return connection_.waitsInVain(); }
  Watches& watches() { return connection_.watches(); }
  const controllers::ControlPlane& plane() const { return *plane_; }

 private:
  void exit(std::string_view why);

  Timeline& timeline_;
  Hooks hooks_;
  Process process_;
  Connection connection_;
  bool stopping_ = false;
  std::unique_ptr<controllers::WorkerConnector> connector_;
  std::unique_ptr<controllers::ControlPlane> plane_;
  std::unique_ptr<kube::LeaderElection> election_;
};

}  // namespace muster::simulation
