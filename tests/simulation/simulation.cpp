#include "tests/simulation/simulation.h"

#include <fmt/format.h>

#include "engine/engine.h"
#include "jobs/admission.h"
#include "jobs/batch_job.h"
#include "net/log.h"
#include "tests/simulation/checker/at_rest.h"
#include "tests/simulation/checker/limits.h"
#include "tests/simulation/checker/placements.h"
#include "tests/simulation/checker/step_checker.h"
#include "tests/simulation/checker/usage.h"
#include "tests/simulation/replica.h"
#include "tests/simulation/trace.h"
#include "tests/simulation/world/check_controller.h"
#include "tests/simulation/world/garbage_collector.h"
#include "tests/simulation/world/job_controller.h"
#include "tests/simulation/world/kubelets.h"
#include "tests/simulation/world/racks.h"
#include "tests/simulation/world/users.h"

namespace muster::simulation {
namespace {

// Longer than any back-off, grace period or late write.
constexpr Duration kQuietSpan = 70s;
constexpr Duration kLongestSettling = 30min;
constexpr std::uint64_t kMostSteps = 500'000;

bool hasRacks(std::uint64_t seed) {
  return seed < kFirstSeedWithBackfill ? seed >= kFirstSeedWithRacks : seed % 2 == 0;
}

class Simulation {
 public:
  explicit Simulation(const Options& options)
      : options_(options), timeline_(options.seed, options.trace) {
    server_.setWebhook(api::kJobs, std::bind_front(&Simulation::reviewJob, this));
    server_.onChange([this](const Change& change) { observe(change); });
    administrator_.emplace(world_);
    if (world_.racks) racks_.emplace(world_, administrator_->flavors());
    users_.emplace(world_, *administrator_);
  }

  Report run() {
    for (const auto phase :
         {&Simulation::storm, &Simulation::calm, &Simulation::restart, &Simulation::finish}) {
      if (!report_.finding) (this->*phase)();
    }
    if (options_.accounts) report_.miscount = usage_.miscount(server_);
    return std::move(report_);
  }

 private:
  void storm() {
    weather_ = Weather::random(timeline_);
    if (options_.accounts)
      weather_.slow = weather_.lateCommit = weather_.staleWatch = weather_.silentWatch = 0;
    for (int count = replicaCount_; count > 0; --count) startReplica();
    for (int count = timeline_.between(0, 6); count > 0; --count) users_->submit();
    repeat(timeline_.pick({8s, 20s}), [this] { users_->submit(); });
    repeat(timeline_.pick({5s, 20s, 300s}), [this] { users_->meddle(); });
    repeat(timeline_.pick({15s, 60s, 900s}), [this] { administrator_->act(); });
    repeat(timeline_.pick({40s, 100s, 900s}), [this] { strikeReplica(); });
    repeat(timeline_.pick({60s, 900s}), [this] { restartApiServer(); });
    repeat(timeline_.pick({60s, 900s}), [this] { kubelets_.killNode(); });
    if (racks_) repeat(timeline_.pick({15s, 60s}), [this] { failRackedNode(); });
    repeat(100s, [this] { checks_.changeItsMind(); });
    const Time end = timeline_.now() + timeline_.between(30s, 150s);
    runUntil([&] { return timeline_.now() >= end; });
  }

  void calm() {
    enter(Phase::Calm, "faults stop");
    weather_ = {};
    comeToRest();
  }

  // A new leader must build the same ledger and find nothing to change.
  void restart() {
    timeline_.note("--", "every replica is replaced");
    const auto before = ledger();
    const Revision atRest = server_.revision();
    const bool orderMayChange = hasTiedHeads(server_);
    const std::set<Uid> spent = spentPreemptors(server_);
    for (const auto& replica : replicas_) replica->crash();
    runUntil([&] { return leader() != nullptr; });
    const Time end = timeline_.now() + 10s;
    runUntil([&] { return timeline_.now() >= end; });
    const bool excused = std::ranges::any_of(preemptorsSince(server_, atRest),
                                             [&](const Uid& uid) { return spent.contains(uid); });
    if (orderMayChange) ++report_.tally["fresh starts not compared: tied heads"];
    if (excused) ++report_.tally["fresh starts not compared: a preemption"];
    if (report_.finding || orderMayChange || excused) return;
    if (ledger() != before) fail({{Invariant::LedgerIsTrue, "a fresh start has another ledger"}});
    fail(checkUnchangedSince(server_, atRest));
  }

  void finish() {
    enter(Phase::Finish, "there is quota for all");
    // A round can end a deletion or a deactivation that the next must undo.
    for (Revision seen = 0; seen != lastChange_ && !report_.finding;) {
      seen = lastChange_;
      administrator_->makeRoomForAll();
      users_->reactivateAll();
      comeToRest();
    }
    fail(checkAllCompleted(server_));
  }

  void enter(Phase phase, std::string_view announcement) {
    timeline_.note("--", "{}", announcement);
    world_.phase = phase;
    lastActivity_ = timeline_.now();
    kubelets_.onNewPhase();
  }

  void comeToRest() {
    const Time limit = timeline_.now() + kLongestSettling;
    runUntil([&] {
      const Replica* replica = leader();
      if (replica == nullptr || replica->waitsInVain()) lastActivity_ = timeline_.now();
      return timeline_.now() >= lastActivity_ + kQuietSpan || timeline_.now() > limit;
    });
    if (timeline_.now() < lastActivity_ + kQuietSpan) {
      fail({{Invariant::ComesToRest, "muster still sends " + lastWrite_}});
    }
    fail(checkRunningJobs(server_, timeline_.now()));
    fail(checkPlacedJobs(server_, timeline_.now()));
    fail(checkLedger(server_, timeline_.now()));
    fail(checkWaitingWorkloads(server_, timeline_.now()));
    for (const ObjectPtr& workload : server_.all(api::kWorkloads)) {
      if (reservedStartOf(*workload)) ++report_.tally["reserved starts"];
    }
  }

  template <class Done>
  void runUntil(Done done) {
    while (!report_.finding && !done()) {
      if (!timeline_.scheduler().runNext() || ++steps_ > kMostSteps) {
        fail({{Invariant::ComesToRest, "muster spins; its last write is " + lastWrite_}});
      }
    }
  }

  // At random, and only during the storm.
  void repeat(Duration meanGap, const std::function<void()>& action) {
    timeline_.later(timeline_.between(0s, 2 * meanGap), [=, this] {
      if (!world_.stormy()) return;
      action();
      repeat(meanGap, action);
    });
  }

  void startReplica() {
    Replica::Hooks hooks{
        .sent = std::bind_front(&Simulation::onSend, this),
        .exited =
            [this] { timeline_.later(timeline_.between(0s, 8s), [this] { startReplica(); }); },
        .tampering = options_.tampering,
        .accounts = options_.accounts};
    replicas_.push_back(std::make_unique<Replica>(timeline_, server_, weather_,
                                                  fmt::format("muster-{}", replicas_.size()),
                                                  config_, std::move(hooks)));
  }

  Replica* leader() const {
    for (const auto& replica : replicas_) {
      if (replica->leading()) return replica.get();
    }
    return nullptr;
  }

  void strikeReplica() {
    Replica* replica = leader();
    if (replica == nullptr) return;
    switch (timeline_.between(0, 2)) {
      case 0: return replica->crash();
      case 1: return replica->stop();
      default: return replica->freezeFor(timeline_.between(1s, 30s));
    }
  }

  void failRackedNode() {
    if (const std::string node = racks_->failOne(); !node.empty()) kubelets_.kill(node);
  }

  void restartApiServer() {
    timeline_.note("apiserver", "! drops every watch and compacts its history");
    server_.compact();
    for (const auto& replica : replicas_) replica->watches().breakAll();
  }

  std::map<Key, api::ClusterQueueStatus> ledger() const {
    std::map<Key, api::ClusterQueueStatus> statuses;
    for (const ObjectPtr& queue : server_.all(api::kClusterQueues)) {
      const Key& key = queue->meta.key;
      statuses[key] = leader()->plane().engine().clusterQueueStatus(key.name);
    }
    return statuses;
  }

  Result<> reviewJob(Json& job, const Json* old, const std::string& user) const {
    if (user == kUnreviewedUser) return {};
    const jobs::Verdict verdict = jobs::review(
        jobs::batchJob(), job, old, {.config = config_, .ownWrite = user.starts_with("muster")});
    return verdict.refusals.empty() ? Result<>() : Error{verdict.refusals.front()};
  }

  void onSend(const Connection& sender, const CallPtr& call) {
    const kube::Request& request = call->request;
    if (!isWrite(request) || request.resource == api::kLeases) return;
    ++report_.tally["writes"];
    lastWrite_ = describe(request);
    lastActivity_ = timeline_.now();
    if (request.resource != api::kEvents) timeline_.note(sender.user(), "> {}", lastWrite_);
    fail(checker_.judge(sender, call));
  }

  void observe(const Change& change) {
    const Object& object = *change.after;
    if (object.is(api::kLeases)) {
      if (change.before && change.before->spec("holderIdentity") == object.spec("holderIdentity")) {
        return;
      }
      ++report_.tally["changes of leader"];
    } else {
      lastChange_ = object.revision;
    }
    lastActivity_ = timeline_.now();
    if (timeline_.tracing()) timeline_.note(change.user, "{}", describe(change));
    if (object.is(api::kWorkloads) && change.before) tallyTransitions(*change.before, object);
    if (options_.accounts) usage_.observe(change, timeline_.now());
    if (racks_) observePlacement(change);
  }

  void observePlacement(const Change& change) {
    fail(checkBinding(server_, change, timeline_.now()));
    if (!change.before || !change.user.starts_with("muster")) return;
    if (change.after->is(api::kPods) && change.removed) ++report_.tally["stranded pods"];
    const Json& before = change.before->status("admission");
    const Json& after = change.after->status("admission");
    if (!before.is_null() && !after.is_null() && before != after) ++report_.tally["relocations"];
  }

  void tallyTransitions(const Object& before, const Object& after) {
    for (const char* type : {"Admitted", "Evicted", "Preempted", "Finished"}) {
      if (hasCondition(after.json, type) && !hasCondition(before.json, type)) {
        const std::string_view reason = asText(at(conditionOf(after.json, type), "reason"));
        ++report_.tally[reason == type ? type : fmt::format("{}: {}", type, reason)];
      }
    }
  }

  void fail(Finding finding) {
    if (!finding || report_.finding) return;
    timeline_.note("checker", "VIOLATED {}", finding->text());
    report_.finding = std::move(finding);
  }

  const Options& options_;
  Timeline timeline_;
  ModelServer server_{timeline_.scheduler()};
  World world_{timeline_, server_, Phase::Storm, hasRacks(options_.seed),
               options_.seed >= kFirstSeedWithBackfill};
  api::Config config_ = randomConfig(timeline_);
  int replicaCount_ = timeline_.pick({1, 2, 2});
  Weather weather_;

  StepChecker checker_{timeline_, server_};
  UsageChecker usage_;
  GarbageCollector collector_{world_};
  JobController jobController_{world_};
  Kubelets kubelets_{world_};
  CheckController checks_{world_};
  std::optional<Administrator> administrator_;
  std::optional<Racks> racks_;
  std::optional<Users> users_;
  std::vector<std::unique_ptr<Replica>> replicas_;

  Report report_;
  std::uint64_t steps_ = 0;
  Time lastActivity_;
  Revision lastChange_ = 0;
  std::string lastWrite_;
};

}  // namespace

Report simulate(const Options& options) {
  log::setLevel(log::Level::Off);
  return Simulation(options).run();
}

}  // namespace muster::simulation
