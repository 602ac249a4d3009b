#pragma once

#include <functional>
#include <memory>

#include "api/config.h"
#include "controllers/control_plane.h"
#include "net/event_loop.h"
#include "net/tls_server.h"

namespace muster::insight::explain {
class Outlook;
}

namespace muster::controllers {
class Chronicle;
}

namespace muster::endpoints {

// Answers questions from a picture of the cluster, on a thread of its own. The state thread only
// takes the picture, and gives that at most a tenth of its time. Questions that come together share
// one picture and its forecast, and so do those that come within ten times what these took to make.
class Desk {
 public:
  struct Task {
    // Empty if the question has been answered already.
    std::function<void(insight::explain::Outlook&)> work;
    // The picture must show this Workload as it is now.
    Key about;
  };
  // Runs on the state thread, with synced caches.
  using Prepare = std::function<Task(const controllers::Chronicle&, Time now)>;

  // Before the plane starts. It must live for as long as the state's loop runs.
  Desk(net::EventLoop& stateLoop, controllers::ControlPlane& plane, const api::Config& config);
  ~Desk();

  // Safe on any thread. The desk itself calls `respond` only to refuse or to report a failure.
  void ask(Prepare prepare, net::Respond respond);
  // Once the state's loop has ended, and before the server's loop goes.
  void stop();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::endpoints
