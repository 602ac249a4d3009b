#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/well_known.h"
#include "base/patch.h"
#include "tests/simulation/autoscaler/scripted_muster.h"
#include "tests/simulation/checker/limits.h"
#include "tests/simulation/checker/workloads.h"
#include "tests/simulation/world/job_controller.h"
#include "tests/simulation/world/kubelets.h"
#include "tests/support/machine_objects.h"

namespace muster::simulation {
namespace {

// Of 8 GPUs, "old" holds 4 and "big" needs 6. Jobs of one GPU keep coming, in turn for a minute and
// for an hour, and every Job runs until its limit. So two GPUs at most may go to Jobs that would
// outlast "old".
class ReservationRun {
 public:
  ReservationRun(bool backfill, ScalingScript script)
      : timeline_(script.seed, traceOfChosenSeed()),
        muster_(timeline_, server_, std::move(script)) {
    define(api::kNamespaces, test::kTeamNamespace, "{}");
    define(api::kResourceFlavors, "gpu", "{}");
    define(api::kClusterQueues, "queue",
           fmt::format(R"({{
      "metadata": {{"annotations": {{"muster.dev/backfill": "{}"}}}},
      "spec": {{"namespaceSelector": {{}}, "resourceGroups": [{{
        "coveredResources": ["nvidia.com/gpu"],
        "flavors": [{{"name": "gpu", "resources": [{{"name": "nvidia.com/gpu", "nominalQuota": 8}}]}}]
      }}]}}}})",
                       backfill));
    define(api::kLocalQueues, "queue", R"({"spec": {"clusterQueue": "queue"}})");
    server_.onChange([this](const Change& change) { watch(change); });
  }

  // What went wrong.
  std::set<std::string> play() {
    muster_.start();
    submit("old", 4, 8min);
    if (!muster_.await([&] { return due_.has_value(); })) return {"nothing starts"};
    submit("big", 6, 1h);
    if (!muster_.await([&] { return bigWaits_; })) return {"the big Job is not considered"};
    submitSmall(0);
    if (!muster_.await([&] { return bigStart_.has_value(); }))
      faults_.emplace("the big Job starves");
    // Pods take up to 4 s to stop, and a new leader waits for the Lease.
    if (!muster_.script.stormy && bigStart_ > *due_ + 25s) faults_.emplace("the big Job is late");
    return faults_;
  }

  int writes() const { return muster_.writes(); }
  // The small Jobs that started before the big one.
  int passes() const { return passes_; }

 private:
  void define(const api::Resource& resource, const std::string& name, const std::string& fields) {
    Json object = test::objectOf(resource, test::kTeamNamespace, name);
    applyMergePatch(object, *parseJson(fields));
    server_.create(resource, std::move(object), "admin");
  }

  void submit(const std::string& name, int gpus, std::chrono::seconds limit) {
    Json job = test::objectOf(api::kJobs, test::kTeamNamespace, name);
    ensure(job, "metadata", "labels") =
        JsonObject{{api::labels::kQueueName, "queue"},
                   {api::labels::kMaxExecTime, std::to_string(limit.count())}};
    ensure(job, "spec") =
        JsonObject{{"suspend", true}, {"parallelism", gpus}, {"completions", gpus}};
    ensure(job, "spec", "template", "spec") = test::podSpecFor();
    ensure(job, "spec", "template", "spec", "terminationGracePeriodSeconds") = 2;
    server_.create(api::kJobs, std::move(job), "user");
  }

  void submitSmall(int number) {
    if (bigStart_) return;
    submit(fmt::format("small-{}", number), 1, number % 2 == 0 ? 60s : 1h);
    timeline_.later(timeline_.between(1s, 40s), [=, this] { submitSmall(number + 1); });
  }

  void watch(const Change& change) {
    const Object& workload = *change.after;
    if (!workload.is(api::kWorkloads) || !change.before || bigStart_) return;
    timeline_.note(change.user, "writes {}", workload.text);
    const std::string& job = workload.meta.controller()->name;
    bigWaits_ |= job == "big" && !conditionOf(workload.json, "QuotaReserved").is_null();
    if (!holdsQuota(workload) || holdsQuota(*change.before)) return;
    if (job == "old") {
      due_ = endOf(server_, workload);
    } else if (job == "big") {
      bigStart_ = timeline_.now();
    } else {
      ++passes_;
      const auto outlasts = [&](const ObjectPtr& each) {
        return holdsQuota(*each) && endOf(server_, *each) > *due_;
      };
      if (std::ranges::count_if(server_.all(api::kWorkloads), outlasts) > 2) {
        faults_.emplace("a small Job takes reserved room");
      }
    }
  }

  Timeline timeline_;
  ModelServer server_{timeline_.scheduler()};
  World world_{timeline_, server_, Phase::Calm};
  JobController jobs_{world_};
  Kubelets kubelets_{world_};
  std::optional<Time> due_;
  bool bigWaits_ = false;
  std::optional<Time> bigStart_;
  int passes_ = 0;
  std::set<std::string> faults_;
  ScriptedMuster muster_;
};

TEST(Reservations, AreKeptOnTimeThroughACrash) {
  ReservationRun whole(true, {.stormy = false});
  ASSERT_THAT(whole.play(), testing::IsEmpty());
  ASSERT_GT(whole.passes(), 6);
  for (int write = 1; write <= whole.writes(); write += 5) {
    EXPECT_THAT(ReservationRun(true, {.stormy = false, .crashAfter = write}).play(),
                testing::IsEmpty())
        << "killed after write " << write;
  }
}

TEST(Reservations, AreKeptInAStorm) {
  for (const std::uint64_t seed : chosenSeeds(30)) {
    EXPECT_THAT(ReservationRun(true, {.seed = seed}).play(), testing::IsEmpty())
        << "MUSTER_SEED=" << seed;
  }
}

TEST(Reservations, AreMissedWithoutBackfill) {
  EXPECT_THAT(ReservationRun(false, {.stormy = false}).play(),
              testing::ElementsAre("a small Job takes reserved room", "the big Job starves"));
}

}  // namespace
}  // namespace muster::simulation
