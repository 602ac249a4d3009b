#include "kube/http_api_server.h"

#include <fmt/core.h>

#include <charconv>
#include <map>

#include "kube/credentials.h"
#include "kube/http_request.h"
#include "kube/watch_framing.h"
#include "net/secrets.h"

namespace muster::kube {
namespace {

std::optional<Duration> retryAfterOf(const net::Headers& headers) {
  const std::string_view text = net::findHeader(headers, "retry-after");
  int seconds = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (parsed.ec != std::errc() || seconds < 0) return std::nullopt;
  return std::chrono::seconds(seconds);
}

}  // namespace

class HttpApiServer::Impl {
 public:
  Impl(net::EventLoop& loop, ClusterAccess access)
      : loop_(loop),
        server_(access.server),
        headers_(access.headers),
        client_(loop),
        credentials_(loop, loop, std::move(access)) {
    headers_.emplace_back("Accept", "application/json, */*");
    headers_.emplace_back("User-Agent", "muster");
  }

  net::Handle start(Result<net::HttpRequest> request, std::function<void(std::string_view)> onEvent,
                    std::function<void(Reply)> done) {
    const std::uint64_t id = ++lastId_;
    const auto call = std::make_shared<Call>();
    call->onEvent = std::move(onEvent);
    call->done = std::move(done);
    calls_.emplace(id, call);
    if (!request) {
      giveUp(id, request.error().message);
    } else {
      call->unsent = std::move(*request);
      authenticate(id, *call);
    }
    return net::Handle([this, id] { take(id); });
  }

 private:
  struct Call {
    std::function<void(std::string_view)> onEvent;
    std::function<void(Reply)> done;
    std::optional<net::HttpRequest> unsent;
    WatchFraming framing;
    bool ended = false;
    net::Handle pending;
  };

  void authenticate(std::uint64_t id, Call& call) {
    if (const auto credential = credentials_.current()) return send(id, call, credential);
    // A plugin has a time limit of its own, long enough for a person to log in.
    credentials_.fetch([this](const Result<Credentials::Current>& credential) {
      for (const auto& [waitingId, waiting] : calls_) {
        if (!waiting->unsent) continue;
        if (credential) {
          send(waitingId, *waiting, *credential);
        } else {
          giveUp(waitingId, credential.error().message);
        }
      }
    });
  }

  void giveUp(std::uint64_t id, std::string why) {
    Call& call = *calls_.at(id);
    call.unsent.reset();
    call.pending = loop_.after(
        {}, [this, id, why = std::move(why)] { finish(id, {.failure = why, .neverSent = true}); });
  }

  void send(std::uint64_t id, Call& call, const Credentials::Current& credential) {
    net::HttpRequest request = *std::exchange(call.unsent, std::nullopt);
    request.url.insert(0, server_);
    request.settings = credential->connection;
    request.headers.insert(request.headers.end(), headers_.begin(), headers_.end());
    if (!credential->token.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + credential->token);
    }
    if (call.onEvent) request.onData = [this, id](std::string_view data) { splitLines(id, data); };
    call.pending =
        client_.send(std::move(request), [this, id, credential](net::HttpResponse response) {
          if (response.status == 401) credentials_.rejected(credential);
          if (response.status >= 300) net::hideSecret(response.body, credential->token);
          if (response.neverSent) credentials_.unreachable();
          finish(id, toReply(std::move(response)));
        });
  }

  Reply toReply(net::HttpResponse response) const {
    if (response.status != 0) {
      return {response.status, std::move(response.body), retryAfterOf(response.headers)};
    }
    return {.failure = fmt::format("{} the API server at {}: {}",
                                   response.neverSent ? "cannot reach" : "no answer from", server_,
                                   response.failure),
            .neverSent = response.neverSent};
  }

  void splitLines(std::uint64_t id, std::string_view data) {
    const std::shared_ptr<Call> call = calls_.at(id);
    const WatchFraming::State state = call->framing.take(data, [&call](std::string_view line) {
      call->onEvent(line);
      return !call->ended;
    });
    if (state == WatchFraming::State::EventTooLong) {
      finish(id, {.failure = "the watch sent an event larger than 64 MiB"});
    }
  }

  // Null if it has already ended.
  std::shared_ptr<Call> take(std::uint64_t id) {
    auto taken = calls_.extract(id);
    if (taken.empty()) return nullptr;
    taken.mapped()->ended = true;
    taken.mapped()->pending = {};
    return std::move(taken.mapped());
  }

  void finish(std::uint64_t id, Reply reply) { take(id)->done(std::move(reply)); }

  net::EventLoop& loop_;
  std::string server_;
  net::Headers headers_;
  net::HttpClient client_;
  Credentials credentials_;
  std::map<std::uint64_t, std::shared_ptr<Call>> calls_;
  std::uint64_t lastId_ = 0;
};

HttpApiServer::HttpApiServer(net::EventLoop& loop, ClusterAccess access)
    : impl_(std::make_unique<Impl>(loop, std::move(access))) {}

HttpApiServer::~HttpApiServer() = default;

net::Handle HttpApiServer::send(Request request, std::function<void(Reply)> done) {
  return impl_->start(toHttp(std::move(request), false), nullptr, std::move(done));
}

net::Handle HttpApiServer::watch(Request request, std::function<void(std::string_view)> onEvent,
                                 std::function<void(Reply)> ended) {
  return impl_->start(toHttp(std::move(request), true), std::move(onEvent), std::move(ended));
}

net::Handle HttpApiServer::get(const std::string& path, Duration timeout,
                               std::function<void(Reply)> done) {
  // Anything else would continue the server's name, and send the credential elsewhere.
  if (!path.starts_with('/')) {
    return impl_->start(Error{"a path must begin with a slash"}, nullptr, std::move(done));
  }
  net::HttpRequest request{.url = path};
  if (timeout > Duration()) request.timeout = timeout;
  return impl_->start(std::move(request), nullptr, std::move(done));
}

}  // namespace muster::kube
