#include "prometheus/client.h"

#include <fmt/core.h>

#include <map>

#include "base/encoding.h"
#include "kube/credentials.h"
#include "net/secrets.h"
#include "promql/narrow.h"

namespace muster::prom {
namespace {

// More than this many means that Prometheus is not keeping up, and each holds a connection.
constexpr std::size_t kMostOpenRequests = 256;
constexpr std::size_t kLargestAnswer = std::size_t{256} << 20;
constexpr std::string_view kNamesPath = "label/__name__/values";
constexpr const char* kRangePath = "query_range";

// A refusal's words reach logs, and whoever asked for the metric.
void hideCredentials(std::string& refusal, const Server& server, std::string_view token) {
  net::hideSecret(refusal, token);
  for (const auto& header : server.access.headers) {
    const std::string_view value = header.second;
    // Without a scheme such as Bearer.
    net::hideSecret(refusal, value.substr(value.rfind(' ') + 1));
  }
  for (const std::string_view parameter : net::splitOn('&', server.parameters)) {
    const std::string_view value = parameter.substr(parameter.find('=') + 1);
    net::hideSecret(refusal, value);
    net::hideSecret(refusal, net::percentDecode(value));
  }
  const std::string& url = server.access.server;
  if (const std::size_t length = url.size() - server.address().size(); length > 0) {
    const std::string login = net::percentDecode(url.substr(url.find("//") + 2, length - 1));
    net::hideSecret(refusal, encodeBase64(login));
    net::hideSecret(refusal, login.substr(login.find(':') + 1));
  }
}

}  // namespace

class Client::Impl {
 public:
  Impl(net::EventLoop& loop, Server server)
      : loop_(loop),
        server_(std::move(server)),
        http_(loop),
        credentials_(loop, loop, server_.access) {}

  net::Handle query(std::string_view expression, Done done) {
    const std::string narrowed = promql::narrow(expression, server_.matchers, server_.maxSampleAge);
    return ask({"query", fmt::format("query={}&timeout={}", net::percentEncode(narrowed),
                                     promql::durationText(server_.timeout))},
               std::move(done));
  }

  net::Handle range(std::string_view expression, Duration span, Duration step, Done done) {
    const std::string narrowed = promql::narrow(expression, server_.matchers, server_.maxSampleAge);
    const Time end = loop_.now();
    return ask({kRangePath,
                fmt::format(
                    "query={}&start={}&end={}&step={}&timeout={}", net::percentEncode(narrowed),
                    net::percentEncode(formatTime(end - span)), net::percentEncode(formatTime(end)),
                    promql::durationText(step), promql::durationText(server_.timeout))},
               std::move(done));
  }

  net::Handle list(std::string_view path, const std::vector<std::string>& selectors,
                   Duration window, Done done) {
    std::string form = "start=" + net::percentEncode(formatTime(loop_.now() - window));
    for (const std::string& selector : selectors) {
      form += "&match%5B%5D=" + net::percentEncode(promql::narrow(selector, server_.matchers));
    }
    return ask({std::string(path), std::move(form)}, std::move(done));
  }

 private:
  struct Question {
    std::string path;
    std::string form;

    auto operator<=>(const Question&) const = default;
  };
  using Waiters = std::map<std::uint64_t, Done>;
  struct Call {
    std::shared_ptr<Waiters> waiters = std::make_shared<Waiters>();
    bool awaitsCredential = false;
    bool repeated = false;
    net::Handle pending;
  };

  net::Handle ask(Question question, Done done) {
    if (calls_.size() >= kMostOpenRequests && !calls_.contains(question)) {
      return loop_.after({}, [done = std::move(done),
                              error = failure("has too many open requests")] { done(error); });
    }
    const auto [entry, isNew] = calls_.try_emplace(std::move(question));
    const std::uint64_t id = ++lastId_;
    entry->second.waiters->emplace(id, std::move(done));
    if (isNew) authenticate(entry->first);
    return net::Handle([waiters = entry->second.waiters, id] { waiters->erase(id); });
  }

  void authenticate(const Question& question) {
    if (const auto credential = credentials_.current()) return send(question, credential);
    calls_.at(question).awaitsCredential = true;
    credentials_.fetch([this](const Result<kube::Credentials::Current>& credential) {
      for (auto& [waiting, call] : calls_) {
        if (!std::exchange(call.awaitsCredential, false)) continue;
        if (credential) {
          send(waiting, *credential);
        } else {
          call.pending = loop_.after(
              {}, [this, asked = waiting, error = credential.error()] { finish(asked, error); });
        }
      }
    });
  }

  net::HttpRequest requestFor(const Question& question, const kube::Credential& credential) const {
    // Thanos would otherwise answer from the stores that are up, and a sum would come out too low.
    net::HttpRequest request{
        .url =
            fmt::format("{}/api/v1/{}?partial_response=false{}{}", server_.access.server,
                        question.path, server_.parameters.empty() ? "" : "&", server_.parameters),
        .headers = server_.access.headers,
        .settings = credential.connection,
        .timeout = server_.timeout,
        .maxResponseBytes = kLargestAnswer};
    request.headers.emplace_back("User-Agent", "muster");
    if (!credential.token.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + credential.token);
    }
    if (server_.method == api::HttpMethod::Post && question.path != kNamesPath) {
      request.method = "POST";
      request.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
      request.body = question.form;
    } else {
      request.url += "&" + question.form;
    }
    return request;
  }

  void send(const Question& question, const kube::Credentials::Current& credential) {
    calls_.at(question).pending = http_.send(
        requestFor(question, *credential),
        [this, question, credential, sent = loop_.monotonic()](net::HttpResponse response) {
          if (isWorthRepeating(calls_.at(question), response, credential, sent)) {
            return authenticate(question);
          }
          finish(question, answerIn(std::move(response), question, credential->token));
        });
  }

  Result<Answer> answerIn(net::HttpResponse response, const Question& question,
                          std::string_view token) const {
    const bool range = question.path == kRangePath;
    // A proxy's refusal can come with 200 too, but the labels of an answer must stay as they are.
    if (auto answer = readAnswer(response, range)) return answer;
    hideCredentials(response.body, server_, token);
    auto hidden = readAnswer(response, range);
    return hidden ? std::move(hidden) : failure(hidden.error().message);
  }

  bool isWorthRepeating(Call& call, const net::HttpResponse& response,
                        const kube::Credentials::Current& credential, Instant sent) {
    // OpenShift's proxies answer 403 to a token that has expired.
    const bool refused = response.status == 401 || response.status == 403;
    // The HTTP client repeats only a GET whose connection broke, but no query changes anything.
    const bool cutOff = response.status == 0 && !response.neverSent &&
                        server_.method == api::HttpMethod::Post &&
                        loop_.monotonic() - sent < server_.timeout / 2;
    if (!(refused || cutOff) || std::exchange(call.repeated, true)) return false;
    if (cutOff) return true;
    credentials_.rejected(credential);
    const auto next = credentials_.current();
    return !next || next->token != credential->token;
  }

  Error failure(std::string_view what) const {
    return {fmt::format("Prometheus at {} {}", server_.address(), what)};
  }

  // A callback may cancel another waiter, or ask the same again.
  void finish(const Question& question, const Result<Answer>& answer) {
    const std::shared_ptr<Waiters> waiters = calls_.extract(question).mapped().waiters;
    while (!waiters->empty()) waiters->extract(waiters->begin()).mapped()(answer);
  }

  net::EventLoop& loop_;
  Server server_;
  net::HttpClient http_;
  kube::Credentials credentials_;
  std::map<Question, Call> calls_;
  std::uint64_t lastId_ = 0;
};

Client::Client(net::EventLoop& loop, Server server)
    : impl_(std::make_unique<Impl>(loop, std::move(server))) {}

Client::~Client() = default;

net::Handle Client::query(std::string_view expression, Done done) {
  return impl_->query(expression, std::move(done));
}

net::Handle Client::range(std::string_view expression, Duration span, Duration step, Done done) {
  return impl_->range(expression, span, step, std::move(done));
}

net::Handle Client::series(std::string_view selector, Duration window, Done done) {
  return impl_->list("series", {std::string(selector)}, window, std::move(done));
}

net::Handle Client::names(const std::vector<std::string>& selectors, Duration window, Done done) {
  return impl_->list(kNamesPath, selectors, window, std::move(done));
}

Result<Answer> Session::query(std::string_view expression) {
  Result<Answer> result;
  const net::Handle call = client_.query(expression, [&](const Result<Answer>& answer) {
    result = answer;
    loop_.stop();
  });
  loop_.run();
  return result;
}

}  // namespace muster::prom
