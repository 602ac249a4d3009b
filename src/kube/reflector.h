#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "kube/api_server.h"

namespace muster::kube {

// Which objects of a kind. Empty fields select all.
struct Selection {
  std::string ns;
  std::string labelSelector;
  std::string fieldSelector;
  // The kind may be missing, which reads as an empty list and is looked into again. Nobody waits
  // long for a list of it that fails.
  bool optional = false;
};

struct WatchStats {
  // Lists completed after the first.
  std::uint64_t relists = 0;
  std::uint64_t watchRestarts = 0;
  std::uint64_t failures = 0;
  std::uint64_t events = 0;
};

// Lists a kind, then watches it, for ever. Every list is a consistent read.
class Reflector {
 public:
  // It must not keep the Json it is given: a copy would hold on to a whole page.
  class Sink {
   public:
    virtual ~Sink() = default;
    // Drops the items of a list that did not complete.
    virtual void beginList() = 0;
    virtual void listed(const Json& object) = 0;
    // `rewound` says that the server's versions went back, as after a restore from backup.
    virtual void endList(bool rewound) = 0;
    virtual void changed(const Json& object, bool deleted) = 0;
    // A list or a long watch ended well, so all that happened before it began has been delivered.
    virtual void caughtUp() = 0;
  };

  Reflector(net::Scheduler& scheduler, ApiServer& server, api::Resource resource,
            Selection selection, Sink& sink);

  void start();
  void refresh(std::function<void()> done);

  const api::Resource& resource() const { return resource_; }
  // Every change up to this version has been delivered.
  const ResourceVersion& position() const { return position_; }
  bool synced() const { return synced_; }
  bool absent() const { return absent_; }
  bool healthy() const { return synced_ && lastFailure_.empty(); }
  const std::string& lastFailure() const { return lastFailure_; }
  const WatchStats& stats() const { return stats_; }

 private:
  using Step = void (Reflector::*)();

  Request request() const;
  void list();
  void requestPage(std::string continueToken);
  void onPage(const Reply& reply);
  void finishList();
  void finishAbsent();
  void tellRefreshed();
  void watch();
  void checkSilence();
  void onEvent(std::string_view line);
  void onWatchEnded(const Reply& reply);
  void recovered();
  void fail(std::string why, Step next, Duration atLeast = {});
  void backOff(Step next, Duration atLeast = {});

  net::Scheduler& scheduler_;
  ApiServer& server_;
  api::Resource resource_;
  Selection selection_;
  Sink& sink_;

  bool started_ = false;
  bool synced_ = false;
  bool absent_ = false;
  ResourceVersion position_;
  ResourceVersion listVersion_;
  ResourceVersion watchedFrom_;
  Instant watchedSince_;
  Instant lastHeard_;
  bool watchFollowsList_ = false;
  int setbacks_ = 0;
  // How often a list has outlasted its continue token since one was completed.
  int expiredLists_ = 0;
  std::string lastFailure_;
  std::vector<std::function<void()>> refreshed_;
  WatchStats stats_;

  net::Handle call_;
  // The next attempt, or the next look at an open watch.
  net::Handle timer_;
  net::Handle probation_;
};

}  // namespace muster::kube
