#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include "api/well_known.h"
#include "net/log.h"
#include "tests/simulation/multikueue/one_place.h"

// A manager and its workers, each the real control plane on a model server.
namespace muster::simulation {
namespace {

constexpr Duration kLostTimeout = 90s;
// Longer than that, and than a watch may stay silent.
constexpr Duration kQuietAbroad = 170s;
constexpr const char* kOutsideDispatcher = "example.com/dispatcher";

struct Voyage {
  std::uint64_t seed = 1;
  std::ostream* trace = nullptr;
  // Of the manager's traffic with its own API server, and with the workers.
  Tampering home;
  Tampering abroad;
  // Empty for any of the three.
  std::string dispatcher;
};

class Clusters {
 public:
  explicit Clusters(const Voyage& voyage) : voyage_(voyage), timeline_(voyage.seed, voyage.trace) {
    log::setLevel(log::Level::Off);
    api::Config config = api::defaultConfig();
    config.waitForPodsReady.reset();
    for (int number = 1, count = timeline_.pick({2, 2, 3}); number <= count; ++number) {
      workers.push_back(&sites_.emplace_back(timeline_, fmt::format("w{}", number), config,
                                             timeline_.between(2, 4)));
    }
    config.multiKueue.workerLostTimeout = kLostTimeout;
    config.multiKueue.incrementalDispatcherConfig.stepSize = 1;
    dispatcher_ = config.multiKueue.dispatcherName =
        !voyage.dispatcher.empty()
            ? voyage.dispatcher
            : timeline_.pick({api::multikueue::kAllAtOnce, api::multikueue::kAllAtOnce,
                              api::multikueue::kIncremental, kOutsideDispatcher});
    manager_ = &sites_.emplace_back(timeline_, "manager", config, timeline_.pick({4, 12}), workers);
    judge_.emplace(*manager_, workers, kLostTimeout);
    for (Site& site : sites_) {
      site.server.onChange([this, &site](const Change& change) { observe(site, change); });
    }
  }

  void start() {
    for (Site& site : sites_) site.enter(Phase::Storm);
    for (Site* worker : workers) worker->startReplica();
    for (int count = timeline_.between(1, 2); count > 0; --count) {
      manager_->startReplica(voyage_.home, voyage_.abroad);
    }
  }

  // What went wrong first, or empty.
  std::string weatherAStorm() {
    manager_->weather = Weather::random(timeline_);
    for (Site* worker : workers) worker->fromManager = Weather::random(timeline_);
    start();
    for (int count = timeline_.between(1, 5); count > 0; --count) submit();
    repeat(15s, [this] { submit(); });
    repeat(timeline_.pick({20s, 100s}), [this] { meddle(); });
    repeat(timeline_.pick({50s, 200s}), [this] { strike(*manager_); });
    repeat(200s, [this] { strike(*timeline_.pick(workers)); });
    repeat(timeline_.pick({60s, 600s}),
           [this] { timeline_.pick(workers)->cutOffFor(timeline_.pick({5s, 60s, 130s, 200s})); });
    runFor(timeline_.between(60s, 240s));

    comeToRest(Phase::Calm);
    note(judge_->judgeAtRest());
    for (const ObjectPtr& workload : manager_->server.all(api::kWorkloads)) {
      setActive(*workload, true);
    }
    comeToRest(Phase::Finish);
    note(judge_->judgeAtTheEnd());
    tally["second copies that were excused"] += judge_->overlaps;
    return fault_;
  }

  void submit(int pods = 0) {
    Json job = named({kTeam, fmt::format("job-{}", timeline_.chance(0.1) && pods == 0
                                                       ? timeline_.between(0, submitted_)
                                                       : ++submitted_)});
    ensure(job, "metadata", "labels", api::labels::kQueueName) = "queue";
    ensure(job, "metadata", "labels", api::labels::kPriorityClass) =
        timeline_.pick({"low", "high"});
    if (pods == 0) pods = timeline_.between(1, 2);
    ensure(job, "spec") = JsonObject{{"parallelism", pods}, {"completions", pods}};
    Json container = JsonObject{{"name", "main"}, {"image", "trainer"}};
    ensure(container, "resources", "limits", "nvidia.com/gpu") = "1";
    Json& pod = ensure(job, "spec", "template");
    append(ensure(pod, "spec", "containers"), std::move(container));
    ensure(pod, "spec", "terminationGracePeriodSeconds") = timeline_.pick({2, 30});
    if (timeline_.chance(0.1)) ensure(pod, "metadata", "annotations", kFailsAnnotation) = "true";
    manager_->server.create(api::kJobs, std::move(job), "user");
  }

  void runFor(Duration span) {
    bool over = false;
    const net::Handle end = timeline_.scheduler().after(span, [&] { over = true; });
    while (fault_.empty() && !over) step();
  }

  std::vector<Site*> workers;
  std::map<std::string, int> tally;

 private:
  void step() {
    if (!timeline_.scheduler().runNext() || ++steps_ > 2'000'000) note("muster spins");
  }

  void note(std::string fault) {
    if (fault.empty() || !fault_.empty()) return;
    timeline_.note("checker", "VIOLATED {}", fault);
    fault_ = std::move(fault);
  }

  void comeToRest(Phase phase) {
    timeline_.note("--", "{}", phase == Phase::Calm ? "faults stop" : "jobs end");
    stormy_ = false;
    lastChange_ = timeline_.now();
    for (Site& site : sites_) {
      site.enter(phase);
      lastChange_ = std::max(lastChange_, site.cutOffUntil);
    }
    const Time limit = timeline_.now() + 40min;
    while (fault_.empty() && timeline_.now() < lastChange_ + kQuietAbroad) {
      if (timeline_.now() > limit) note("the clusters never come to rest");
      step();
    }
  }

  void repeat(Duration meanGap, const std::function<void()>& action) {
    timeline_.later(timeline_.between(0s, 2 * meanGap), [=, this] {
      if (!stormy_) return;
      action();
      repeat(meanGap, action);
    });
  }

  void strike(Site& site) {
    Replica* leader = site.leader();
    if (leader == nullptr) return;
    switch (timeline_.between(0, 2)) {
      case 0: return leader->crash();
      case 1: return leader->stop();
      default: return leader->freezeFor(timeline_.between(1s, 30s));
    }
  }

  void meddle() {
    ModelServer& server = (timeline_.chance(0.7) ? manager_ : timeline_.pick(workers))->server;
    const ObjectPtr job = timeline_.pick(server.all(api::kJobs));
    const ObjectPtr workload = timeline_.pick(server.all(api::kWorkloads));
    if (!job || !workload) return;
    const bool atHome = &server == &manager_->server;
    switch (timeline_.between(0, atHome ? 5 : 2)) {
      case 0: server.remove(*job, "user", timeline_.pick({"Background", "Foreground"})); return;
      case 1: server.remove(*workload, "user"); return;
      case 2:
        if (!atHome) {
          server.edit(*workload, "user",
                      [](Json& json) { ensure(json, "spec", "active") = false; });
          return;
        }
        server.edit(*job, "user", [](Json& json) {
          ensure(json, "metadata", "labels", api::labels::kPriorityClass) = "high";
        });
        return;
      case 3:
        setStopPolicy("Hold");
        timeline_.later(timeline_.between(1s, 20s), [this] { setStopPolicy("None"); });
        return;
      default:
        setActive(*workload, false);
        timeline_.later(timeline_.between(1s, 10s), [=, this] { setActive(*workload, true); });
    }
  }

  // A hold ends each reservation that no worker has won yet, and counts no eviction.
  void setStopPolicy(const char* policy) {
    for (const ObjectPtr& queue : manager_->server.all(api::kClusterQueues)) {
      manager_->server.edit(*queue, "admin",
                            [&](Json& json) { ensure(json, "spec", "stopPolicy") = policy; });
    }
  }

  void setActive(const Object& workload, bool active) {
    manager_->server.edit(workload, "user",
                          [&](Json& json) { ensure(json, "spec", "active") = active; });
  }

  void nominateFromOutside(const Uid& uid) {
    const ObjectPtr workload = manager_->server.find(uid);
    if (!workload || workload->status("admission").is_null() ||
        !workload->status("clusterName").is_null() ||
        !items(workload->status("nominatedClusterNames")).empty()) {
      return;
    }
    manager_->server.editStatus(*workload, "dispatcher", [&](Json& status) {
      ensure(status, "nominatedClusterNames") = JsonArray(1, Json(timeline_.pick(workers)->name));
    });
  }

  void observe(const Site& site, const Change& change) {
    const Object& object = *change.after;
    if (object.is(api::kLeases)) return;
    lastChange_ = std::max(lastChange_, timeline_.now());
    if (&site != manager_) return note(judge_->judgeWorker(site, change, timeline_.now()));
    judge_->observeManager(change, timeline_.now());
    if (!object.is(api::kWorkloads) || !change.before) return;
    if (dispatcher_ == kOutsideDispatcher) {
      timeline_.later(100ms, [this, uid = object.meta.uid] { nominateFromOutside(uid); });
    }
    if (!object.status("clusterName").is_null() && change.before->status("clusterName").is_null()) {
      ++tally["sent by " + dispatcher_];
    }
    if (!hasCondition(object.json, "Evicted") || hasCondition(change.before->json, "Evicted"))
      return;
    const std::string_view why = asText(at(conditionOf(object.json, "Evicted"), "message"));
    for (const char* words : {"out of reach", "Evicted on", "is gone", "refuses", "deactivated"}) {
      if (why.find(words) != std::string_view::npos) ++tally[fmt::format("evicted: {}", words)];
    }
  }

  const Voyage voyage_;
  Timeline timeline_;
  std::deque<Site> sites_;
  Site* manager_ = nullptr;
  std::string dispatcher_;
  std::optional<OnePlace> judge_;
  std::string fault_;
  bool stormy_ = true;
  int submitted_ = 0;
  std::uint64_t steps_ = 0;
  Time lastChange_;
};

std::uint64_t settingOr(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

TEST(MultiKueueSeeds, RunEachJobInOnePlaceAndLeakNoQuota) {
  const std::uint64_t chosen = settingOr("MUSTER_MULTIKUEUE_SEED", 0);
  const std::uint64_t seeds = settingOr("MUSTER_MULTIKUEUE_SEEDS", chosen > 0 ? 1 : 40);
  if (chosen > 0 && seeds == 1) {
    EXPECT_EQ(Clusters({.seed = chosen, .trace = &std::cout}).weatherAStorm(), "");
    return;
  }
  std::map<std::string, int> total;
  for (std::uint64_t done = 0; done < seeds;) {
    const std::uint64_t seed = std::max<std::uint64_t>(chosen, 1) + done++;
    Clusters clusters({.seed = seed});
    EXPECT_EQ(clusters.weatherAStorm(), "") << "MUSTER_MULTIKUEUE_SEED=" << seed;
    for (const auto& [what, times] : clusters.tally) total[what] += times;
    if (done % 100 == 0) std::cerr << fmt::format("{} of {} seeds\n", done, seeds);
  }
  if (seeds > 40) {
    for (const auto& [what, times] : total) std::cout << fmt::format("{:>10} {}\n", times, what);
  }
  for (const std::string dispatcher :
       {api::multikueue::kAllAtOnce, api::multikueue::kIncremental, kOutsideDispatcher}) {
    EXPECT_GT(total["sent by " + dispatcher], 0) << dispatcher;
  }
  for (const char* path : {"evicted: out of reach", "evicted: Evicted on", "evicted: is gone"}) {
    EXPECT_GT(total[path], 0) << path;
  }
}

void expectCaught(Voyage voyage, const char* symptom) {
  voyage.dispatcher = api::multikueue::kAllAtOnce;
  for (voyage.seed = 1; voyage.seed <= 100; ++voyage.seed) {
    if (Clusters(voyage).weatherAStorm().find(symptom) != std::string::npos) return;
  }
  ADD_FAILURE() << "no seed found that something " << symptom;
}

TEST(MultiKueueSeeds, CatchAManagerThatDeletesNoCopy) {
  const auto spare = [](kube::Request& request) {
    if (request.verb == kube::Verb::Delete && request.resource == api::kWorkloads) {
      request.key.name = "another";
    }
  };
  expectCaught({.abroad = {.request = spare}}, "is left on");
}

TEST(MultiKueueSeeds, CatchAManagerThatSendsTheJobToALoser) {
  const auto misread = [](Json& object) {
    if (asText(at(object, "status", "clusterName")) == "w1") {
      ensure(object, "status", "clusterName") = "w2";
    }
  };
  expectCaught({.home = {.object = misread}}, "is not its Workload's winner");
}

TEST(MultiKueueSeeds, CatchAManagerThatDoesNotWaitForThePodsToStop) {
  const auto takeForGone = [](const kube::Request& request, kube::Reply& reply) {
    if (request.verb == kube::Verb::Delete) reply = refusal(404, "NotFound", "");
  };
  expectCaught({.abroad = {.reply = takeForGone}}, "of the same job runs on");
}

// The times are the simulation's own.
TEST(MultiKueueSeeds, ASlowWorkerDelaysNoOther) {
  Clusters clusters({.dispatcher = api::multikueue::kAllAtOnce});
  clusters.workers[0]->fromManager.slow = 1;
  clusters.start();
  clusters.runFor(60s);
  clusters.submit(1);
  clusters.submit(1);
  clusters.runFor(200ms);
  std::size_t sent = 0;
  for (const Site* worker : clusters.workers) sent += worker->server.all(api::kJobs).size();
  EXPECT_EQ(sent, 2U);
}

}  // namespace
}  // namespace muster::simulation
