#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_set>

#include "base/json.h"
#include "kube/api_server.h"

namespace muster::controllers {

// Reads that go past the caches, for what a cache cannot prove. A few run at a time.
class Reader {
 public:
  // The object or list; null if there is no such object; an error if the server did not say.
  using Done = std::function<void(const Result<Json>&)>;

  explicit Reader(kube::ApiServer& server) : server_(server) {}

  // Does nothing while a read with the same `purpose` is waiting or running.
  void read(std::string purpose, kube::Request request, Done done);

 private:
  struct Read {
    std::string purpose;
    kube::Request request;
    Done done;
  };

  void pump();

  kube::ApiServer& server_;
  std::deque<Read> waiting_;
  std::unordered_set<std::string> purposes_;
  std::map<std::string, net::Handle> running_;
};

}  // namespace muster::controllers
