#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "api/resource.h"
#include "base/key.h"
#include "net/scheduler.h"

namespace muster::kube {

enum class Verb { Get, List, Create, Update, MergePatch, Apply, Delete };

struct Request {
  Verb verb = Verb::Get;
  api::Resource resource;
  // A list or watch with no namespace covers all. A create's name is not part of its path.
  Key key;
  std::string subresource;
  // JSON: the object, the patch, or a delete's DeleteOptions.
  std::string body;
  // Apply is always forced.
  std::string fieldManager;

  // For lists and watches.
  std::string labelSelector;
  std::string fieldSelector;
  ResourceVersion resourceVersion;
  std::string continueToken;
  int limit = 0;

  // Zero takes the default. For a watch, how long the server should keep it open.
  Duration timeout{0};
  // A request that still waits for a connection or a credential at this moment is never sent.
  Instant sendBy = Instant::max();
};

struct Reply {
  // The HTTP status, or 0 if no answer came.
  int code = 0;
  std::string body;
  std::optional<Duration> retryAfter;
  // Why no answer came.
  std::string failure;
  // Set when it is certain that no byte of the request left this process.
  bool neverSent = false;

  bool ok() const { return code >= 200 && code < 300; }
};

// The boundary to a cluster: HTTP in the product, memory in the simulation. It never retries and
// never calls back before returning.
class ApiServer {
 public:
  virtual ~ApiServer() = default;

  virtual net::Handle send(Request request, std::function<void(Reply)> done) = 0;
  // `onEvent` gets each watch event as one line of JSON, bookmarks included. `ended` gets 200 when
  // the server closed the stream, and otherwise the refusal or failure.
  virtual net::Handle watch(Request request, std::function<void(std::string_view)> onEvent,
                            std::function<void(Reply)> ended) = 0;
};

}  // namespace muster::kube
