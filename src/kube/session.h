#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kube/http_api_server.h"
#include "kube/status.h"

namespace muster::kube {

// Blocking calls, for commands. A request that the server turns away with Retry-After is repeated.
class Session {
 public:
  explicit Session(ClusterAccess access);

  Reply send(const Request& request);
  // Any path with its query, already encoded, such as "/version".
  Reply get(const std::string& path, Duration timeout = {});
  // The object that a successful request returns, or describe() of its failure.
  Result<Json> fetch(const Request& request);
  // Gives each page of a list to `take`, which returns the page's continue token, or
  // nothing if it cannot be read. A list that expires begins again, after `forget`. Returns the
  // reply that ended it too soon, if one did.
  using TakePage = std::function<std::optional<std::string>(const Reply&)>;
  std::optional<Reply> forEachPage(Request request, const TakePage& take,
                                   const std::function<void()>& forget);
  // The items of every page, each with its apiVersion and kind.
  Result<std::vector<Json>> list(const Request& request);

  const ClusterAccess& access() const { return access_; }

 private:
  using Call = std::function<net::Handle(std::function<void(Reply)>)>;
  Reply await(const Call& call);

  ClusterAccess access_;
  net::EventLoop loop_;
  HttpApiServer server_;
};

}  // namespace muster::kube
