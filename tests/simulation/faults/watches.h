#pragma once

#include <deque>
#include <map>
#include <memory>

#include "tests/simulation/faults/process.h"
#include "tests/simulation/faults/weather.h"
#include "tests/simulation/server/filter.h"
#include "tests/simulation/server/model_server.h"

namespace muster::simulation {

// The watches of one process, and how far each has told it about the server.
class Watches {
 public:
  Watches(Timeline& timeline, ModelServer& server, Process& process, const Weather& weather);

  net::Handle open(const kube::Request& request, std::function<void(std::string_view)> onEvent,
                   std::function<void(kube::Reply)> ended);
  void breakAll();

  // By that moment the process had been told of every change to the kind up to this revision.
  // Empty if it had not yet listed the kind.
  std::optional<Revision> toldOf(const api::Resource& resource, Time moment) const;
  bool anySilent() const;

 private:
  struct Stream {
    std::string plural;
    Filter filter;
    std::function<void(std::string_view)> onEvent;
    std::function<void(kube::Reply)> ended;
    std::deque<Revision> backlog;
    // How far it has come says nothing of objects without that label.
    bool byLabel = false;
    bool flushing = false;
    bool silent = false;
    bool closed = false;
  };
  using StreamPtr = std::shared_ptr<Stream>;

  void offer(const StreamPtr& stream, Revision revision);
  void flushSoon(const StreamPtr& stream);
  void flush(const StreamPtr& stream, std::size_t count);
  void bookmarkLater(const StreamPtr& stream);
  void expire(const StreamPtr& stream);
  void end(const StreamPtr& stream, kube::Reply reply);
  void close(const StreamPtr& stream);
  void noteTold(const Stream& stream, Revision revision);

  Timeline& timeline_;
  ModelServer& server_;
  Process& process_;
  const Weather& weather_;
  std::vector<StreamPtr> streams_;
  std::map<std::string, std::map<Time, Revision>> told_;
};

}  // namespace muster::simulation
