#include "tests/simulation/faults/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace muster::simulation {
namespace {

constexpr Duration kDefaultTimeout = 30s;

}  // namespace

std::string describe(const kube::Request& request) {
  static constexpr std::array kVerbs{"get", "list", "create", "update", "patch", "apply", "delete"};
  return fmt::format("{} {}{}{} {}", kVerbs.at(static_cast<std::size_t>(request.verb)),
                     request.resource.plural, request.subresource.empty() ? "" : "/",
                     request.subresource, request.key.text());
}

Connection::Connection(Timeline& timeline, ModelServer& server, Process& process,
                       const Weather& weather, Hooks hooks)
    : timeline_(timeline),
      server_(server),
      process_(process),
      weather_(weather),
      hooks_(std::move(hooks)),
      watches_(timeline, server, process, weather) {}

net::Handle Connection::send(kube::Request request, std::function<void(kube::Reply)> done) {
  if (hooks_.tampering.request) hooks_.tampering.request(request);
  const auto call = std::make_shared<Call>(Call{std::move(request), false, std::move(done)});
  if (hooks_.sent) hooks_.sent(call);
  const Duration timeout = call->request.timeout > 0s ? call->request.timeout : kDefaultTimeout;
  answer(call, timeout, {.failure = "timed out"});
  travel(call);
  return net::Handle([call] { call->done = nullptr; });
}

net::Handle Connection::watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                              std::function<void(kube::Reply)> ended) {
  if (hooks_.tampering.object) {
    onEvent = [this, deliver = std::move(onEvent)](std::string_view line) {
      deliver(tampered(line));
    };
  }
  return watches_.open(request, std::move(onEvent), std::move(ended));
}

bool Connection::waitsInVain() const {
  return watches_.anySilent() || std::ranges::any_of(unanswered_, [](const CallPtr& call) {
           return call->done != nullptr;
         });
}

bool Connection::strikes(double probability, const Call& call, std::string_view fault) {
  // The Lease is written so often that at the full rate no leader would last.
  if (call.request.resource == api::kLeases) probability /= 4;
  if (probability == 0 || !timeline_.chance(probability)) return false;
  if (timeline_.tracing()) timeline_.note(user(), "! {}: {}", fault, describe(call.request));
  return true;
}

Duration Connection::latency(const Call& call) {
  return timeline_.between(100us, strikes(weather_.slow, call, "slow") ? 3s : 5ms);
}

void Connection::travel(const CallPtr& call) {
  if (strikes(weather_.unreachable, *call, "unreachable")) {
    answer(call, 1ms, {.failure = "connection refused", .neverSent = true});
  } else if (strikes(weather_.throttled, *call, "throttled")) {
    kube::Reply reply = refusal(429, "TooManyRequests", "too many requests");
    reply.retryAfter = timeline_.pick({1s, 4s});
    answer(call, latency(*call), std::move(reply));
  } else if (strikes(weather_.serverError, *call, "server error")) {
    answer(call, latency(*call), refusal(503, "ServiceUnavailable", "etcd has no leader"));
  } else if (strikes(weather_.lostRequest, *call, "request lost")) {
    answerInDoubt(call);
  } else if (isWrite(call->request) && strikes(weather_.lateCommit, *call, "commits late")) {
    answerInDoubt(call);
    timeline_.later(timeline_.between(1s, kLongestWrite), [=, this] { arrive(call); });
    if (hooks_.crash && strikes(4 * weather_.crash, *call, "crash after sending")) hooks_.crash();
  } else {
    timeline_.later(latency(*call), [=, this] { arrive(call); });
  }
}

void Connection::arrive(const CallPtr& call) {
  const kube::Request& request = call->request;
  if (isWrite(request)) {
    const ObjectPtr target = server_.find(request.resource, request.key);
    if (target && strikes(weather_.rivalWrite, *call, "a rival writes first")) {
      server_.edit(*target, "rival", [&](Json& object) {
        ensure(object, "metadata", "annotations", "example.com/seen") =
            std::to_string(server_.revision());
      });
    }
    // The sender sees only the second answer, which may refuse its own success.
    if (strikes(weather_.appliedTwice, *call, "applied twice")) perform(*call);
  }
  kube::Reply reply = perform(*call);
  if (strikes(weather_.lostReply, *call, "reply lost")) {
    answerInDoubt(call);
  } else {
    answer(call, latency(*call), std::move(reply));
  }
  if (isWrite(request) && hooks_.crash && strikes(weather_.crash, *call, "crash after")) {
    hooks_.crash();
  }
}

kube::Reply Connection::perform(const Call& call) {
  if (call.request.limit > 0 && timeline_.chance(weather_.shortPage)) {
    kube::Request shorter = call.request;
    shorter.limit = timeline_.between(1, 8);
    return server_.handle(shorter, user());
  }
  kube::Reply reply = server_.handle(call.request, user());
  if (timeline_.tracing() && !reply.ok() && isWrite(call.request)) {
    timeline_.note(user(), "{} is refused: {} {}", describe(call.request), reply.code,
                   asText(at(*parseJson(reply.body), "message")));
  }
  return reply;
}

void Connection::answer(const CallPtr& call, Duration delay, kube::Reply reply) {
  process_.post(delay, [this, call, reply = std::move(reply)]() mutable {
    const auto done = std::exchange(call->done, nullptr);
    if (!done) return;
    call->refused = reply.neverSent || (reply.code >= 400 && reply.code < 500);
    if (hooks_.tampering.object && reply.ok()) reply.body = tampered(reply.body);
    if (hooks_.tampering.reply) hooks_.tampering.reply(call->request, reply);
    done(std::move(reply));
  });
}

// In one of the ways that leave open whether it was carried out. The third is the timeout.
void Connection::answerInDoubt(const CallPtr& call) {
  switch (timeline_.between(0, 3)) {
    case 0: return answer(call, latency(*call), refusal(500, "InternalError", "etcd timed out"));
    case 1:
    case 2: return answer(call, latency(*call), {.failure = "connection reset"});
    default: unanswered_.push_back(call);
  }
}

std::string Connection::tampered(std::string_view text) const {
  Json json = *parseJson(text);
  if (at(json, "items").is_array()) {
    for (Json& item : ensure(json, "items").get_array()) hooks_.tampering.object(item);
  } else {
    hooks_.tampering.object(at(json, "object").is_object() ? ensure(json, "object") : json);
  }
  return muster::serialize(json);
}

}  // namespace muster::simulation
