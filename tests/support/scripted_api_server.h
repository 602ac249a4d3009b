#pragma once

#include <deque>
#include <vector>

#include "base/json.h"
#include "kube/api_server.h"

namespace muster::test {

// Holds every request until the test answers it.
class ScriptedApiServer final : public kube::ApiServer {
 public:
  struct Call {
    kube::Request request;
    std::function<void(std::string_view)> onEvent;
    std::function<void(kube::Reply)> done;

    Json body() const { return *parseJson(request.body); }
    void reply(kube::Reply reply) { std::exchange(done, nullptr)(std::move(reply)); }
    void reply(int code, const Json& object = JsonObject()) {
      reply({.code = code, .body = serialize(object)});
    }
    void emit(std::string_view type, const Json& object) const {
      onEvent(serialize(JsonObject{{"type", type}, {"object", object}}));
    }
  };

  net::Handle send(kube::Request request, std::function<void(kube::Reply)> done) override {
    return watch(std::move(request), nullptr, std::move(done));
  }
  net::Handle watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                    std::function<void(kube::Reply)> ended) override {
    Call& call = calls.emplace_back(Call{std::move(request), std::move(onEvent), std::move(ended)});
    return net::Handle([&call] { call.done = nullptr; });
  }

  // Those that are neither answered nor cancelled, oldest first.
  std::vector<Call*> open(bool watches = false) {
    std::vector<Call*> found;
    for (Call& call : calls) {
      if (call.done && static_cast<bool>(call.onEvent) == watches) found.push_back(&call);
    }
    return found;
  }
  // These throw if there is none, which fails the test.
  Call& next() { return *open().at(0); }
  Call& stream() { return *open(true).at(0); }

  std::deque<Call> calls;
};

}  // namespace muster::test
