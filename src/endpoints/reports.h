#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "kube/delegated_auth.h"
#include "net/event_loop.h"

namespace muster::endpoints {

// Answers requests that read the control plane's state, in three steps. The server thread checks
// the caller. The state thread takes a quick, immutable view. A thread of its own writes that out,
// so that a long answer delays neither admissions nor webhooks.
class Reports {
 public:
  using Render = std::function<net::ServerResponse()>;
  using Take = std::function<Render()>;

  // `auth` belongs to the server thread. Neither loop may run on after this is gone.
  Reports(net::EventLoop& stateLoop, net::EventLoop& serverLoop, kube::DelegatedAuth& auth);
  ~Reports();

  // These three are for the server thread, and answer only a caller who may do this reading.
  void serve(const net::ServerRequest& request, kube::Reading reading, net::Respond respond,
             Take take);
  void serveFixed(const net::ServerRequest& request, kube::Reading reading, net::Respond respond,
                  net::ServerResponse answer);
  void guard(const net::ServerRequest& request, kube::Reading reading, net::Respond respond,
             std::function<void(net::Respond)> allowed);
  // Safe on any thread, and calls back on the server's. What cannot be checked is not allowed.
  void mayAlso(std::shared_ptr<const net::ServerRequest> request, kube::Reading reading,
               std::function<void(bool allowed)> done);
  // How many answers had each status. Safe on any thread.
  std::map<int, std::uint64_t> responses() const;

 private:
  net::EventLoop& stateLoop_;
  net::EventLoop& serverLoop_;
  kube::DelegatedAuth& auth_;
  std::atomic<int> underWay_ = 0;
  mutable std::mutex responsesMutex_;
  std::map<int, std::uint64_t> responses_;
  net::EventLoop renderLoop_;
  std::thread renderThread_;
};

}  // namespace muster::endpoints
