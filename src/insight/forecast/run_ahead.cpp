#include "insight/forecast/run_ahead.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

namespace muster::insight::forecast {
namespace {

// Admission fair sharing samples for ever, though nothing may come of it.
constexpr int kMostIdleAlarms = 10'000;
// Later times have no RFC 3339 form, and long runs end to end would overflow.
constexpr Time kEndOfTime = std::chrono::sys_days(std::chrono::year(9000) / 1 / 1);

class Player {
 public:
  Player(engine::Rehearsal& rehearsal, Time now, Script& script, Duration stopTime)
      : rehearsal_(rehearsal), script_(script), stopTime_(stopTime), now_(now) {}

  Time play() {
    for (const engine::Rehearsal::Member& member : rehearsal_.members()) takeUp(member);
    for (bool first = true;; first = false) {
      deliver();
      if (first || rehearsal_.engine().hasWork() || (alarm_ && *alarm_ <= now_)) decide();
      const std::optional<Time> next = nextMoment();
      if (!next || *next > kEndOfTime || !script_.goesOn(*next)) return now_;
      now_ = *next;
    }
  }

 private:
  enum class Kind : std::uint8_t { Finish, Limit, Requeue, Vanish, LetGo };

  struct Event {
    Time at;
    std::uint64_t serial = 0;
    Kind kind = Kind::Finish;
    Key workload;

    bool operator>(const Event& other) const {
      return std::tie(at, serial) > std::tie(other.at, other.serial);
    }
  };

  void plan(Time at, Kind kind, const Key& workload) {
    events_.push({std::max(at, now_), ++serial_, kind, workload});
  }

  void takeUp(const engine::Rehearsal::Member& member) {
    using enum engine::Rehearsal::Stage;
    std::optional<Time> end;
    if (member.stage == Holding) {
      end = run(member.key, member.admittedAt.value_or(wholeSeconds(now_)));
    } else if (member.stage == Leaving) {
      if (!member.preempted) end = now_ + stopTime_;
      plan(now_ + stopTime_, member.preempted ? Kind::Requeue : Kind::Vanish, member.key);
    } else if (member.stage == Held) {
      if (const auto until = script_.heldUntil(member.key)) plan(*until, Kind::LetGo, member.key);
    }
    script_.found(member, end);
  }

  std::optional<Time> run(const Key& workload, Time since) {
    const std::optional<Time> limit = rehearsal_.start(workload, now_);
    const std::optional<Duration> length = script_.runTimeOf(workload);
    if (!length && !limit) return std::nullopt;
    const bool finishes = length && (!limit || since + *length <= *limit);
    const Time end = std::max(finishes ? since + *length : *limit, now_);
    plan(end, finishes ? Kind::Finish : Kind::Limit, workload);
    return end;
  }

  bool isVoid(const Event& event) const {
    if (preemptedAt_.empty()) return false;
    const auto preempted = preemptedAt_.find(event.workload);
    return preempted != preemptedAt_.end() && event.serial <= preempted->second;
  }

  void happen(const Event& event) {
    if (event.kind == Kind::LetGo) return rehearsal_.letGo(event.workload);
    if (event.kind == Kind::Requeue) {
      rehearsal_.requeue(event.workload, now_);
      return script_.requeued(event.workload, now_);
    }
    rehearsal_.end(event.workload);
    script_.ended(event.workload, now_, event.kind == Kind::Limit);
  }

  void deliver() {
    for (; !events_.empty() && events_.top().at <= now_; events_.pop()) {
      if (!isVoid(events_.top())) happen(events_.top());
    }
    for (auto at = script_.nextArrival(); at && *at <= now_; at = script_.nextArrival()) {
      rehearsal_.engine().setWorkload(script_.takeArrival());
    }
  }

  void decide() {
    const engine::Decisions decisions = rehearsal_.engine().schedule(now_);
    alarm_ = decisions.lookAgain;
    for (const engine::Preempt& preempt : decisions.preemptions) {
      preemptedAt_[preempt.victim] = serial_;
      plan(now_ + stopTime_, Kind::Requeue, preempt.victim);
      script_.preempted(preempt, now_);
    }
    for (const engine::Admit& admit : decisions.admissions) {
      script_.started(admit, now_, run(admit.workload, wholeSeconds(now_)));
    }
  }

  std::optional<Time> nextMoment() {
    if (rehearsal_.engine().hasWork()) return now_;
    while (!events_.empty() && isVoid(events_.top())) events_.pop();
    std::optional<Time> next = script_.nextArrival();
    if (!events_.empty()) next = std::min(next.value_or(Time::max()), events_.top().at);
    idleAlarms_ = next ? 0 : idleAlarms_ + 1;
    if (!next && (idleAlarms_ > kMostIdleAlarms || !rehearsal_.anyWaits())) return std::nullopt;
    if (alarm_) next = std::min(next.value_or(Time::max()), std::max(*alarm_, now_));
    return next;
  }

  engine::Rehearsal& rehearsal_;
  Script& script_;
  Duration stopTime_;
  Time now_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::uint64_t serial_ = 0;
  // A victim's events up to this serial are of a run that was cut short.
  std::unordered_map<Key, std::uint64_t> preemptedAt_;
  std::optional<Time> alarm_;
  int idleAlarms_ = 0;
};

}  // namespace

Time runAhead(engine::Rehearsal& rehearsal, Time now, Script& script, Duration stopTime) {
  return Player(rehearsal, now, script, stopTime).play();
}

}  // namespace muster::insight::forecast
