#include "kube/leader_election.h"

#include <algorithm>
#include <optional>

#include "kube/status.h"
#include "kube/store.h"
#include "net/log.h"

namespace muster::kube {

// Each round reads the Lease, unless our own last write says what it holds, and then writes it
// with that version as a precondition. The watch only tells a standby when to read.
class LeaderElection::Impl {
 public:
  Impl(net::Scheduler& scheduler, ApiServer& server, ElectionOptions options,
       ElectionCallbacks callbacks)
      : scheduler_(scheduler),
        server_(server),
        options_(std::move(options)),
        callbacks_(std::move(callbacks)) {}

  void start() {
    if (state_ != State::New) return;
    state_ = State::Standby;
    watch_.emplace(
        scheduler_, server_, api::kLeases, [](const Json&) { return std::make_shared<bool>(); },
        Selection{options_.lease.ns, "", "metadata.name=" + options_.lease.name});
    watch_->onChange([this](const Store::Object&, const Store::Object&) {
      changedMeanwhile_ = busy_;
      if (!busy_) read();
    });
    watch_->reflector().start();
    read();
  }

  void release(std::function<void()> done) {
    const bool mayHold = state_ == State::Leading || (state_ == State::Standby && claimed_);
    halt();
    released_ = std::move(done);
    deadlineTimer_ =
        scheduler_.after(mayHold ? options_.renewDeadline : Duration(), [this] { endRelease(); });
    if (!mayHold) return;
    state_ = State::Releasing;
    read();
  }

  bool leading() const { return state_ == State::Leading && scheduler_.monotonic() < deadline_; }

 private:
  enum class State { New, Standby, Leading, Releasing, Over };

  std::string_view holder() const { return asText(at(spec_, "holderIdentity")); }

  Instant expiry() const {
    const auto seconds = asInteger(at(spec_, "leaseDurationSeconds")).value_or(0);
    return changedAt_ + std::chrono::seconds(std::clamp<std::int64_t>(seconds, 0, INT32_MAX));
  }

  void call(Verb verb, std::string body, std::function<void(const Reply&)> done) {
    // After a freeze, timers that are overdue can run in any order.
    if (state_ == State::Leading && !leading()) return lose("it was not renewed in time");
    busy_ = true;
    next_ = {};
    Request request{.verb = verb,
                    .resource = api::kLeases,
                    .key = options_.lease,
                    .body = std::move(body),
                    .timeout = options_.renewDeadline / 2};
    call_ = server_.send(std::move(request), [this, done = std::move(done)](const Reply& reply) {
      busy_ = false;
      if (state_ == State::Leading && !leading()) return lose("it was not renewed in time");
      done(reply);
    });
  }

  void readAfter(Duration delay) {
    next_ = scheduler_.after(changedMeanwhile_ ? Duration() : delay, [this] { read(); });
  }

  void retry(const Reply& reply) {
    std::string why = describe(reply);
    if (reply.code != 409 && why != lastFailure_) {
      log::warning("cannot use the Lease {}: {}", options_.lease.text(), why);
    }
    lastFailure_ = std::move(why);
    readAfter(options_.retryPeriod / (state_ == State::Standby && reply.code != 409 ? 2 : 8));
  }

  bool remember(const Reply& reply) {
    if (!reply.ok()) return false;
    auto lease = parseJson(reply.body);
    if (!lease || !at(*lease, "metadata").is_object()) return false;
    lease_ = std::move(*lease);
    if (at(lease_, "spec") != spec_) {
      spec_ = at(lease_, "spec");
      changedAt_ = scheduler_.monotonic();
    }
    return true;
  }

  void read() {
    changedMeanwhile_ = false;
    call(Verb::Get, "", [this](const Reply& reply) {
      if (reply.code == 404) {
        // Its holder leads on after a delete, and may have renewed just before it.
        if (!lease_.is_null()) changedAt_ = scheduler_.monotonic();
        lease_ = nullptr;
      } else if (!remember(reply)) {
        return retry(reply);
      }
      decide();
    });
  }

  void decide() {
    const bool ours = holder() == options_.identity;
    if (state_ == State::Releasing) return ours && !lease_.is_null() ? vacate() : endRelease();
    if (ours) return claim();
    if (state_ == State::Leading) return lose(fmt::format("it is held by \"{}\"", holder()));
    const Duration left = expiry() - scheduler_.monotonic();
    if (holder().empty() || left <= Duration()) return claim();
    if (holder() != announced_) {
      announced_ = holder();
      log::info("standing by while {} holds the Lease {}", announced_, options_.lease.text());
    }
    readAfter(std::min(left, options_.retryPeriod / 2));
  }

  // The Lease as read, so that fields we do not know survive, with a new holder.
  std::string heldBy(std::string_view identity, Duration duration) const {
    Json lease = lease_;
    ensure(lease, "apiVersion") = api::kLeases.apiVersion();
    ensure(lease, "kind") = api::kLeases.kind;
    ensure(lease, "metadata", "namespace") = options_.lease.ns;
    ensure(lease, "metadata", "name") = options_.lease.name;
    Json& spec = ensure(lease, "spec");
    const std::string now = formatMicroTime(scheduler_.now());
    if (!identity.empty() && asText(at(spec, "holderIdentity")) != identity) {
      ensure(spec, "acquireTime") = now;
      const auto transitions = asInteger(at(spec, "leaseTransitions")).value_or(0);
      ensure(spec, "leaseTransitions") = lease_.is_null() ? 0 : transitions % INT32_MAX + 1;
    }
    ensure(spec, "holderIdentity") = identity;
    ensure(spec, "renewTime") = now;
    ensure(spec, "leaseDurationSeconds") =
        std::chrono::ceil<std::chrono::seconds>(duration).count();
    return serialize(lease);
  }

  void claim() {
    claimed_ = true;
    const Instant sentAt = scheduler_.monotonic();
    call(lease_.is_null() ? Verb::Create : Verb::Update,
         heldBy(options_.identity, options_.duration), [this, sentAt](const Reply& reply) {
           if (!remember(reply)) return retry(reply);
           if (scheduler_.monotonic() >= sentAt + options_.renewDeadline) return readAfter({});
           hold(sentAt);
         });
  }

  void hold(Instant sentAt) {
    const bool acquired = std::exchange(state_, State::Leading) != State::Leading;
    const Instant now = scheduler_.monotonic();
    watch_.reset();
    changedMeanwhile_ = false;
    lastFailure_.clear();
    deadline_ = sentAt + options_.renewDeadline;
    deadlineTimer_ =
        scheduler_.after(deadline_ - now, [this] { lose("it was not renewed in time"); });
    next_ = scheduler_.after(std::max(sentAt + options_.retryPeriod - now, Duration()),
                             [this] { claim(); });
    if (acquired) log::info("acquired the Lease {}", options_.lease.text());
    if (callbacks_.renewed) callbacks_.renewed(deadline_);
    if (acquired && callbacks_.acquired) callbacks_.acquired();
  }

  void vacate() {
    call(Verb::Update, heldBy("", std::chrono::seconds(1)),
         [this](const Reply& reply) { reply.ok() ? endRelease() : retry(reply); });
  }

  void endRelease() {
    halt();
    if (const auto done = std::exchange(released_, nullptr)) done();
  }

  void lose(const std::string& why) {
    log::error("lost the Lease {}: {}", options_.lease.text(), why);
    halt();
    if (callbacks_.lost) callbacks_.lost();
  }

  void halt() {
    state_ = State::Over;
    watch_.reset();
    call_ = {};
    next_ = {};
    deadlineTimer_ = {};
  }

  net::Scheduler& scheduler_;
  ApiServer& server_;
  ElectionOptions options_;
  ElectionCallbacks callbacks_;

  State state_ = State::New;
  // Null if it does not exist.
  Json lease_;
  // The last spec that was seen, and when by our own clock.
  Json spec_;
  Instant changedAt_;
  Instant deadline_;
  bool claimed_ = false;
  bool busy_ = false;
  bool changedMeanwhile_ = false;
  std::string announced_;
  std::string lastFailure_;
  std::function<void()> released_;

  std::optional<Store> watch_;
  net::Handle call_;
  net::Handle next_;
  net::Handle deadlineTimer_;
};

LeaderElection::LeaderElection(net::Scheduler& scheduler, ApiServer& server,
                               ElectionOptions options, ElectionCallbacks callbacks)
    : impl_(std::make_unique<Impl>(scheduler, server, std::move(options), std::move(callbacks))) {}

LeaderElection::~LeaderElection() = default;

void LeaderElection::start() {
  impl_->start();
}

void LeaderElection::release(std::function<void()> done) {
  impl_->release(std::move(done));
}

bool LeaderElection::leading() const {
  return impl_->leading();
}

}  // namespace muster::kube
