#pragma once

#include <functional>
#include <future>
#include <list>

#include "dashboard/viewer.h"
#include "net/tls_server.h"

namespace muster::dashboard {

// Runs blocking work under a viewer's credentials, each on a thread of its own.
class Errands {
 public:
  static constexpr std::size_t kMostAtOnce = 8;
  using Work = std::function<net::ServerResponse(const survey::AuditSetup&)>;

  void start(const Viewer& viewer, std::string ns, Work work, net::Respond respond);

 private:
  // Each waits for its thread as it is destroyed, so a reclaim is never cut short.
  std::list<std::future<void>> running_;
};

}  // namespace muster::dashboard
