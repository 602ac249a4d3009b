#pragma once

#include <map>
#include <memory>
#include <string>

#include "dashboard/errands.h"
#include "dashboard/gate.h"

namespace muster::dashboard {

struct ServerSettings {
  // See Gate. Without a key, the setup's session must have no credentials.
  std::string key;
  // Where the page begins. Empty for all namespaces.
  std::string ns;
  // Holds the page's files, if they are not to be the built-in ones.
  std::string folder;
  std::size_t mostViewers = 32;
};

// Answers the page's requests, on one loop's thread.
class Server {
 public:
  // What has been read for a viewer is dropped after this long without a request.
  static constexpr Duration kKeepTime = std::chrono::minutes(2);

  Server(net::EventLoop& loop, const survey::AuditSetup& setup, ServerSettings settings);

  void handle(net::ServerRequest request, net::Respond respond);

 private:
  struct Seat {
    std::unique_ptr<Viewer> viewer;
    Instant used;
  };

  // Null if there is no room.
  Viewer* viewerWith(const std::string& token);
  void answer(const net::ServerRequest& request, Viewer& viewer, const kube::Reply& identity,
              const net::Respond& respond);
  Json sessionOf(const Viewer& viewer) const;
  void sweep();

  net::EventLoop& loop_;
  const survey::AuditSetup& setup_;
  ServerSettings settings_;
  Gate gate_;
  std::unique_ptr<Telemetry> telemetry_;
  // By the digest of the token.
  std::map<std::string, Seat> seats_;
  Errands errands_;
  net::Handle sweeping_;
};

// 256 random bits.
Result<std::string> makeKey();

}  // namespace muster::dashboard
