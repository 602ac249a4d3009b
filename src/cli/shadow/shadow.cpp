#include "cli/shadow/shadow.h"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>

#include "api/well_known.h"
#include "cli/onlooker.h"
#include "cli/output.h"
#include "cli/shadow/referee.h"
#include "controllers/observer.h"
#include "engine/engine.h"
#include "lifecycle/state.h"
#include "net/log.h"

namespace muster::cli::shadow {
namespace {

constexpr Duration kReplayLag = std::chrono::milliseconds(500);
constexpr Duration kTick = std::chrono::milliseconds(250);
constexpr Duration kLookAnywayEvery = std::chrono::seconds(10);
constexpr Duration kTallyEvery = std::chrono::minutes(1);

bool isPreempted(const api::Workload& workload) {
  const api::Condition* evicted =
      lifecycle::trueCondition(workload.status, api::conditions::kEvicted);
  return evicted != nullptr && evicted->reason == lifecycle::reasons::kPreempted;
}

// muster's own wishes never enter the mirror, so one difference does not breed the next.
class Shadow final : public controllers::Observer {
 public:
  Shadow(const kube::ClusterAccess& access, const api::Config& config, const Options& options)
      : options_(options), onlooker_(access, config, kReplayLag), referee_(options.patience) {}

  Result<> run() {
    onlooker_.plane.setObserver(*this);
    if (auto read = onlooker_.mirror(); !read) return read;
    net::EventLoop& loop = onlooker_.loop;
    const net::Handle signals = loop.onSignal({SIGTERM, SIGINT}, [&loop](int) { loop.stop(); });
    onlooker_.server.beforeEvent = [this] {
      lookIfRested();
      changed_ = true;
    };
    log::info("shadowing; each difference is a line on standard output");
    talliedAt_ = loop.monotonic();
    tick();
    loop.run();
    tally();
    return result_;
  }

  // The engine hears of the change in the next pass, so it still holds the state that led to it.
  void workloadChanged(const api::Workload* before, const api::Workload* after) override {
    if (before == nullptr || after == nullptr) return;
    if (lifecycle::isReserved(after->status) && !lifecycle::isReserved(before->status)) {
      judge(Decision::admitting(after->metadata.key, *after->status.admission));
    } else if (isPreempted(*after) && !isPreempted(*before)) {
      judge(Decision::preempting(after->metadata.key));
    }
  }

  void scheduled(const engine::Decisions& /*decisions*/, Duration /*took*/) override {}

 private:
  Instant now() const { return onlooker_.loop.monotonic(); }

  void judge(const Decision& decision) {
    if (!referee_.expects(decision, now())) look();
    if (const auto difference = referee_.judge(decision, now())) return print(*difference);
    ++(decision.act == Act::Admission ? sameAdmissions_ : sameVictims_);
  }

  void look() {
    const Instant began = now();
    engine::Engine copy = onlooker_.plane.engine();
    referee_.expect(copy.schedule(onlooker_.loop.now()), began);
    lookedAt_ = now();
    restUntil_ = lookedAt_ + 4 * (lookedAt_ - began);
    changed_ = false;
  }

  void lookIfRested() {
    if (now() >= restUntil_ && (changed_ || now() >= lookedAt_ + kLookAnywayEvery)) look();
  }

  void tick() {
    // A pass may be about to take in the last event, so the mark outlasts one look.
    const bool again = std::exchange(changedAtTick_, changed_);
    changed_ = changed_ || again;
    lookIfRested();
    for (const Difference& difference : referee_.overdue(now())) print(difference);
    if (now() >= talliedAt_ + kTallyEvery) tally();
    timer_ = onlooker_.loop.after(kTick, [this] { tick(); });
  }

  void print(const Difference& difference) {
    ++differences_;
    const std::string time = formatTime(onlooker_.loop.now());
    const JsonObject object{
        {"time", time},
        {"decision", difference.act == Act::Admission ? "Admission" : "Preemption"},
        {"namespace", difference.workload.ns},
        {"workload", difference.workload.name},
        {"kueue", difference.kueue},
        {"muster", difference.muster}};
    const std::string line =
        options_.json
            ? serialize(object)
            : printable(fmt::format("{} {}: Kueue {}; muster {}", time, difference.workload.text(),
                                    difference.kueue, difference.muster));
    if (std::puts(line.c_str()) >= 0 && std::fflush(stdout) == 0) return;
    result_ = Error{"cannot write the output"};
    onlooker_.loop.stop();
  }

  void tally() {
    talliedAt_ = now();
    log::info("agreed on {} admissions and {} victims; {} differences", sameAdmissions_,
              sameVictims_, differences_);
  }

  Options options_;
  Onlooker onlooker_;
  Referee referee_;
  bool changed_ = true;
  bool changedAtTick_ = false;
  Instant lookedAt_;
  Instant restUntil_;
  Instant talliedAt_;
  std::size_t sameAdmissions_ = 0;
  std::size_t sameVictims_ = 0;
  std::size_t differences_ = 0;
  Result<> result_;
  net::Handle timer_;
};

}  // namespace

Result<> runShadow(const kube::ClusterAccess& access, const api::Config& config,
                   const Options& options) {
  return Shadow(access, config, options).run();
}

}  // namespace muster::cli::shadow
