#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/json.h"
#include "kube/api_server.h"

namespace muster::controllers {

class WorkQueue;

// Reads that go past the caches, for what a cache cannot prove. A few run at a time.
class Reader {
 public:
  // The object or list; null if there is no such object; an error if the server did not say.
  using Done = std::function<void(const Result<Json>&)>;

  // Tells apart those who may want the same read.
  struct Asker {
    const WorkQueue* queue;
    Key key;

    bool operator==(const Asker&) const = default;
  };

  explicit Reader(kube::ApiServer& server) : server_(server) {}

  // Joins a read with the same `purpose` that is waiting or running, so the answer can be older
  // than the call. Every asker is called, once, however often it has asked meanwhile.
  void read(const std::string& purpose, kube::Request request, Done done, Asker asker = {});

 private:
  struct Read {
    std::string purpose;
    kube::Request request;
  };

  void pump();
  void finish(const std::string& purpose, const kube::Reply& reply);

  kube::ApiServer& server_;
  std::deque<Read> waiting_;
  std::unordered_map<std::string, std::vector<std::pair<Asker, Done>>> askers_;
  std::map<std::string, net::Handle> running_;
};

}  // namespace muster::controllers
