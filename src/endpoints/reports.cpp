#include "endpoints/reports.h"

#include "endpoints/router.h"

namespace muster::endpoints {
namespace {

// Each holds a view in memory and takes a turn from the state thread.
constexpr int kMostReportsUnderWay = 16;

net::ServerResponse refusalOf(const kube::Verdict& verdict) {
  static const std::map<int, std::string_view> kReasons{{401, "Unauthorized"},
                                                        {403, "Forbidden"},
                                                        {405, "MethodNotAllowed"},
                                                        {429, "TooManyRequests"},
                                                        {503, "ServiceUnavailable"}};
  net::ServerResponse response = failure(verdict.code, kReasons.at(verdict.code), verdict.message);
  if (verdict.code == 429) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace

Reports::Reports(net::EventLoop& stateLoop, net::EventLoop& serverLoop, kube::DelegatedAuth& auth)
    : stateLoop_(stateLoop),
      serverLoop_(serverLoop),
      auth_(auth),
      renderThread_([this] { renderLoop_.run(); }) {}

Reports::~Reports() {
  renderLoop_.stop();
  renderThread_.join();
}

void Reports::serve(const net::ServerRequest& request, kube::Reading reading, net::Respond respond,
                    Take take) {
  guard(request, std::move(reading), std::move(respond),
        [this, take = std::move(take)](const net::Respond& answer) {
          if (underWay_ >= kMostReportsUnderWay) {
            return answer(refusalOf({429, "too many requests are under way: try again"}));
          }
          ++underWay_;
          stateLoop_.post([this, take, answer] {
            renderLoop_.post([this, render = take(), answer] {
              net::ServerResponse response = render();
              --underWay_;
              answer(std::move(response));
            });
          });
        });
}

void Reports::serveFixed(const net::ServerRequest& request, kube::Reading reading,
                         net::Respond respond, net::ServerResponse answer) {
  guard(request, std::move(reading), std::move(respond),
        [answer = std::move(answer)](const net::Respond& allowed) { allowed(answer); });
}

void Reports::mayAlso(std::shared_ptr<const net::ServerRequest> request, kube::Reading reading,
                      std::function<void(bool allowed)> done) {
  serverLoop_.post(
      [this, request = std::move(request), reading = std::move(reading), done = std::move(done)] {
        auth_.check(*request, reading,
                    [done](const kube::Verdict& verdict) { done(verdict.code == 200); });
      });
}

std::map<int, std::uint64_t> Reports::responses() const {
  const std::lock_guard lock(responsesMutex_);
  return responses_;
}

void Reports::guard(const net::ServerRequest& request, kube::Reading reading, net::Respond respond,
                    std::function<void(net::Respond)> allowed) {
  const net::Respond counting = [this, respond = std::move(respond)](net::ServerResponse response) {
    {
      const std::lock_guard lock(responsesMutex_);
      ++responses_[response.status];
    }
    respond(std::move(response));
  };
  const std::string method = reading.verb == "create" ? "POST" : "GET";
  if (request.method != method) return counting(refusalOf({405, "this path takes only " + method}));
  auth_.check(request, std::move(reading),
              [counting, allowed = std::move(allowed)](const kube::Verdict& verdict) {
                verdict.code == 200 ? allowed(counting) : counting(refusalOf(verdict));
              });
}

}  // namespace muster::endpoints
