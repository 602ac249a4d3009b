#include "dashboard/viewer.h"

#include <algorithm>

namespace muster::dashboard {
namespace {

const api::Resource kSelfSubjectReviews{"authentication.k8s.io", "v1", "SelfSubjectReview",
                                        "selfsubjectreviews"};

kube::ClusterAccess withToken(kube::ClusterAccess access, const std::string& token) {
  if (!token.empty()) access.token = token;
  return access;
}

}  // namespace

bool isBehindCluster(const survey::AuditSetup& setup) {
  return setup.prometheus &&
         setup.prometheus->access.server.starts_with(setup.session->access().server + "/");
}

Viewer::Viewer(net::EventLoop& loop, const survey::AuditSetup& setup, const std::string& token,
               Telemetry* common)
    : loop_(loop),
      setup_(setup),
      access_(withToken(setup.session->access(), token)),
      prometheus_(setup.prometheus),
      server_(loop, access_),
      telemetry_(common) {
  // The token goes to the API server and to nobody else.
  if (!isBehindCluster(setup)) return;
  prometheus_->access = withToken(prometheus_->access, token);
  ownTelemetry_ = std::make_unique<Telemetry>(loop, *prometheus_, setup);
  telemetry_ = ownTelemetry_.get();
}

void Viewer::identify(std::function<void(const kube::Reply&)> done) {
  if (loop_.monotonic() < trustedUntil_) return done(identity_);
  awaitingIdentity_.push_back(std::move(done));
  if (awaitingIdentity_.size() > 1) return;
  const Json review = JsonObject{{"apiVersion", kSelfSubjectReviews.apiVersion()},
                                 {"kind", kSelfSubjectReviews.kind}};
  kube::Request request{.verb = kube::Verb::Create,
                        .resource = kSelfSubjectReviews,
                        .body = serialize(review),
                        .timeout = std::chrono::seconds(5)};
  identifying_ = server_.send(std::move(request), [this](kube::Reply reply) {
    identity_ = std::move(reply);
    // Who may not ask, or has a server too old to say, has been authenticated all the same.
    const bool known = identity_.ok() || identity_.code == 403 || identity_.code == 404;
    if (known || identity_.code == 401) accepted_ = known;
    if (identity_.code == 401) views_.clear();
    if (const auto answer = parseJson(identity_.body); answer && identity_.ok())
      name_ = asText(at(*answer, "status", "userInfo", "username"));
    trustedUntil_ = loop_.monotonic() + (known ? kTrustTime : std::chrono::seconds(1));
    for (const auto& waiting : std::exchange(awaitingIdentity_, {})) waiting(identity_);
  });
}

View& Viewer::view(const std::string& ns) {
  if (!views_.contains(ns) && views_.size() >= kMostViews) {
    views_.erase(
        std::ranges::min_element(views_, {}, [](const auto& entry) { return entry.second.used; }));
  }
  Kept& kept = views_[ns];
  kept.used = loop_.monotonic();
  if (!kept.view) {
    const auto get = [this](const std::string& path, std::function<void(kube::Reply)> done) {
      return server_.get(path, {}, std::move(done));
    };
    kept.view = std::make_unique<View>(loop_, server_, get, ns, setup_, telemetry_);
  }
  return *kept.view;
}

void Viewer::dropViewsUnusedSince(Instant moment) {
  std::erase_if(views_, [&](const auto& entry) { return entry.second.used < moment; });
}

void Viewer::get(const std::string& path, std::function<void(kube::Reply)> done) {
  const std::uint64_t id = ++lastCall_;
  calls_[id] = server_.get(path, {}, [this, id, done = std::move(done)](kube::Reply reply) {
    done(std::move(reply));
    calls_.extract(id);
  });
}

void Viewer::range(std::string_view query, Duration span, prom::Client::Done done) {
  constexpr int kPoints = 150;
  const std::uint64_t id = ++lastCall_;
  calls_[id] = telemetry_->client().range(
      query, span, std::chrono::ceil<std::chrono::seconds>(span / kPoints),
      [this, id, done = std::move(done)](const Result<prom::Answer>& answer) {
        done(answer);
        calls_.extract(id);
      });
}

survey::AuditSetup Viewer::setupWithoutSession() const {
  return {.accelerators = setup_.accelerators,
          .tolerances = setup_.tolerances,
          .idleWindow = setup_.idleWindow,
          .health = setup_.health,
          .prometheus = prometheus_};
}

}  // namespace muster::dashboard
