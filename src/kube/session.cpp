#include "kube/session.h"

#include "base/json_buffer.h"
#include "kube/list_page.h"

namespace muster::kube {
namespace {

constexpr int kMostRepeats = 10;
constexpr Duration kLongestPause = std::chrono::seconds(10);
constexpr int kMostListRestarts = 3;

Result<Json> objectIn(const Reply& reply) {
  if (!reply.ok()) return Error{describe(reply)};
  auto json = parseStoredJson(reply.body);
  if (json && json->is_object()) return json;
  return Error{"the answer is not a Kubernetes object: check the server's address"};
}

}  // namespace

Session::Session(ClusterAccess access) : access_(std::move(access)), server_(loop_, access_) {}

Reply Session::send(const Request& request) {
  return await(
      [&](std::function<void(Reply)> done) { return server_.send(request, std::move(done)); });
}

Reply Session::get(const std::string& path, Duration timeout) {
  return await(
      [&](std::function<void(Reply)> done) { return server_.get(path, timeout, std::move(done)); });
}

Result<Json> Session::fetch(const Request& request) {
  return objectIn(send(request));
}

Result<std::vector<Json>> Session::list(Request request) {
  request.verb = Verb::List;
  if (request.limit <= 0) request.limit = kPageSize;
  std::vector<Json> objects;
  for (int restarts = 0;;) {
    const Reply reply = send(request);
    if (reply.code == 410 && !request.continueToken.empty() && restarts++ < kMostListRestarts) {
      // The token that such an error offers would give a list that is not of one moment.
      objects.clear();
      request.continueToken.clear();
      continue;
    }
    auto page = objectIn(reply);
    if (!page) return page.error();
    if (JsonArray* found = ensure(*page, "items").if_array()) {
      for (Json& object : *found)
        stampKind(objects.emplace_back(std::move(object)), request.resource);
    }
    request.continueToken = asText(at(*page, "metadata", "continue"));
    if (request.continueToken.empty()) return objects;
  }
}

Reply Session::await(const Call& call) {
  Reply last;
  for (int repeats = 0;; ++repeats) {
    const net::Handle running = call([&](Reply reply) {
      last = std::move(reply);
      loop_.stop();
    });
    loop_.run();
    const bool turnedAway = last.retryAfter && (last.code == 429 || last.code >= 500);
    if (!turnedAway || repeats == kMostRepeats) return last;
    const net::Handle pause =
        loop_.after(std::min(*last.retryAfter, kLongestPause), [this] { loop_.stop(); });
    loop_.run();
  }
}

}  // namespace muster::kube
