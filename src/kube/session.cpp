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

std::optional<Reply> Session::forEachPage(Request request, const TakePage& take,
                                          const std::function<void()>& forget) {
  request.verb = Verb::List;
  if (request.limit <= 0) request.limit = kPageSize;
  for (int restarts = 0;;) {
    Reply reply = send(request);
    if (reply.code == 410 && !request.continueToken.empty() && restarts++ < kMostListRestarts) {
      // The token that such an error offers would give a list that is not of one moment.
      forget();
      request.continueToken.clear();
      continue;
    }
    std::optional<std::string> next = reply.ok() ? take(reply) : std::nullopt;
    if (!next) return reply;
    if (next->empty()) return std::nullopt;
    request.continueToken = *std::move(next);
  }
}

Result<std::vector<Json>> Session::list(const Request& request) {
  std::vector<Json> objects;
  const auto take = [&](const Reply& reply) -> std::optional<std::string> {
    auto page = objectIn(reply);
    if (!page) return std::nullopt;
    if (JsonArray* found = ensure(*page, "items").if_array()) {
      for (Json& object : *found)
        stampKind(objects.emplace_back(std::move(object)), request.resource);
    }
    return std::string(asText(at(*page, "metadata", "continue")));
  };
  if (const auto failed = forEachPage(request, take, [&] { objects.clear(); })) {
    return objectIn(*failed).error();
  }
  return objects;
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
