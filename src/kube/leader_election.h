#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/api_server.h"

namespace muster::kube {

struct ElectionOptions {
  Key lease;
  // Unique to this process.
  std::string identity;
  Duration duration = std::chrono::seconds(15);
  Duration renewDeadline = std::chrono::seconds(10);
  Duration retryPeriod = std::chrono::seconds(2);
};

// None of them may destroy the election.
struct ElectionCallbacks {
  std::function<void()> acquired;
  // The leader may send writes until this moment. Also called right before `acquired`.
  std::function<void(Instant writeDeadline)> renewed;
  // The deadline passed, or another holds the Lease. The election is over: exit.
  std::function<void()> lost;
};

// Competes for a Lease, alongside client-go's candidates too. It needs get, list, watch, create and
// update on that Lease.
class LeaderElection {
 public:
  LeaderElection(net::Scheduler& scheduler, ApiServer& server, ElectionOptions options,
                 ElectionCallbacks callbacks);
  ~LeaderElection();

  void start();
  // Ends the election without `lost`, and frees the Lease if it is ours. Drain writes first. `done`
  // comes within the renew deadline, whether or not that worked.
  void release(std::function<void()> done);
  bool leading() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::kube
