#include <fmt/format.h>
#include <gmock/gmock.h>

#include "insight/audit/plan.h"
#include "insight/audit/warden.h"
#include "tests/insight/scene.h"

namespace muster::insight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Remedy remedyIn(Scene& scene, std::string_view name, ReclaimOptions options = {}) {
  return remedyFor(scene.verdict(name), scene.evidence, options);
}

void addIdle(Scene& scene, const std::string& name, const char* kind) {
  scene.workload(name).ownedBy(kind, name).admitted();
  scene.pod(name).ownedBy(kind, name);
  if (!scene.activity) scene.activity = std::make_shared<Activity>(Activity{30min});
  scene.activity->byPod[{"team", name}] = {{.activity = 0.5, .watts = 60, .watched = true}};
}

TEST(Plan, DeletesOnlyWhereTheOwnersUidIsGone) {
  Scene scene;
  scene.admittedJob("owned", 4);
  scene.workload("abandoned").ownedBy("Job", "abandoned").admitted();
  scene.workload("unchecked").ownedBy("RayJob", "unread").admitted();
  scene.workload("bare").admitted();
  scene.workload("kept")
      .ownedBy("Job", "kept")
      .admitted()
      .with(fmt::format("metadata: {{deletionTimestamp: '{}', finalizers: [example.com/hold]}}",
                        ago("1h")));
  EXPECT_EQ(remedyIn(scene, "abandoned").action, Remedy::Action::Delete);
  for (const char* name : {"owned", "unchecked", "bare", "kept"}) {
    EXPECT_EQ(remedyIn(scene, name).action, Remedy::Action::Deactivate) << name;
  }
  EXPECT_EQ(remedyIn(scene, "owned").frees, gpus(4));
  EXPECT_THAT(remedyIn(scene, "kept").evidence, HasSubstr("the finalizer example.com/hold"));
}

TEST(Plan, TouchesIdleWorkloadsAndStuckPodsOnlyWhenAsked) {
  Scene scene;
  addIdle(scene, "notebook", "StatefulSet");
  scene.node("node-1", true);
  scene.node("node-2", false);
  scene.admittedJob("stuck", 2);
  for (const char* node : {"node-1", "node-2"}) {
    scene.pod(fmt::format("on-{}", node))
        .ownedBy("Job", "stuck")
        .with(fmt::format("{{metadata: {{deletionTimestamp: '{}'}}, spec: {{nodeName: {}}}}}",
                          ago("1h"), node));
  }
  EXPECT_FALSE(remedyIn(scene, "notebook", {.force = true}).acts());
  EXPECT_TRUE(remedyIn(scene, "notebook", {.idle = true}).acts());
  EXPECT_THAT(remedyIn(scene, "stuck").pods, IsEmpty());
  const Remedy forced = remedyIn(scene, "stuck", {.force = true});
  ASSERT_EQ(forced.pods.size(), 1U);
  EXPECT_EQ(forced.pods[0].name, "on-node-2");
}

class Policies : public testing::Test {
 protected:
  Policies() {
    rules["pool"].policy = {.strayAfter = 10min,
                            .action = api::ReclaimPolicy::Action::Deactivate,
                            .onlyWhileOthersWait = false,
                            .notice = 5min};
  }

  // What the warden does after that much more time, as "KIND NAME".
  std::vector<std::string> after(Duration pause) {
    constexpr std::array kKinds{"report", "warn", "requeue", "deactivate"};
    scene.now += pause;
    const Report& report = scene.audit();
    round = warden.review(report, scene.evidence, rules);
    std::vector<std::string> done;
    done.reserve(round.measures.size());
    for (const Warden::Measure& measure : round.measures) {
      done.push_back(fmt::format("{} {}", kKinds.at(static_cast<std::size_t>(measure.kind)),
                                 measure.workload->key.name));
    }
    return done;
  }

  api::ReclaimPolicy& policy() { return rules["pool"].policy; }

  Scene scene;
  std::map<std::string, Warden::Rules> rules;
  Warden warden{2};
  Warden::Round round;
};

TEST_F(Policies, WatchThenWarnThenAct) {
  scene.admittedJob("stray");
  EXPECT_THAT(after(0s), IsEmpty());
  EXPECT_THAT(after(9min), IsEmpty());
  EXPECT_THAT(after(1min), ElementsAre("warn stray"));
  EXPECT_THAT(round.measures[0].message, HasSubstr("deactivated after 2030-01-31T00:15:00Z"));
  EXPECT_THAT(after(4min), IsEmpty());
  EXPECT_THAT(after(1min), ElementsAre("deactivate stray"));
}

TEST_F(Policies, AreOffByDefaultAndOnlyReportUnlessToldMore) {
  scene.admittedJob("stray");
  policy() = {};
  after(0s);
  EXPECT_THAT(after(24h), IsEmpty());
  policy().strayAfter = 1min;
  after(0s);
  EXPECT_THAT(after(1min), ElementsAre("report stray"));
  EXPECT_THAT(after(24h), IsEmpty());
  policy().action = api::ReclaimPolicy::Action::Requeue;
  EXPECT_THAT(after(0s), ElementsAre("warn stray"));
}

TEST_F(Policies, StartOverAfterARecoveryOrAGapInThePods) {
  scene.admittedJob("stray");
  after(0s);
  ASSERT_THAT(after(10min), ElementsAre("warn stray"));
  Prop& pod = scene.pod("back").ownedBy("Job", "stray");
  EXPECT_THAT(after(5min), IsEmpty());
  pod.ended("Succeeded", "1h");
  EXPECT_THAT(after(5min), IsEmpty());
  ASSERT_THAT(after(10min), ElementsAre("warn stray"));
  scene.podsRead = false;
  EXPECT_THAT(after(5min), IsEmpty());
  scene.podsRead = true;
  EXPECT_THAT(after(5min), IsEmpty());
}

TEST_F(Policies, CanWaitUntilSomeoneCouldUseTheQuota) {
  policy().onlyWhileOthersWait = true;
  rules["pool"].cohort = rules["sibling"].cohort = "all";
  rules["stranger"];
  scene.admittedJob("stray");
  const auto waitIn = [&](const std::string& queue, const char* reason) {
    scene.object("LocalQueue", queue).with("spec: {clusterQueue: " + queue + "}");
    scene.workload(queue)
        .with("spec: {queueName: " + queue + "}")
        .condition("QuotaReserved", false, "1h", reason);
  };
  waitIn("stranger", "Pending");
  waitIn("pool", "OnHold");
  after(0s);
  after(10min);
  EXPECT_THAT(after(1h), IsEmpty());
  waitIn("sibling", "Pending");
  EXPECT_THAT(after(0s), ElementsAre("deactivate stray"));
}

TEST_F(Policies, AreRateLimitedAndSpareTheExempt) {
  policy().exempt = {"team/keep-*"};
  for (const char* name : {"a", "b", "c", "keep-me"}) scene.admittedJob(name);
  after(0s);
  EXPECT_THAT(after(10min), ElementsAre("warn a", "warn b", "warn c"));
  EXPECT_THAT(after(5min), ElementsAre("deactivate a", "deactivate b"));
  EXPECT_EQ(round.deferred, 1);
  EXPECT_THAT(after(59min), testing::Not(testing::Contains("deactivate c")));
  EXPECT_THAT(after(1min), testing::Contains("deactivate c"));
}

TEST_F(Policies, JudgeIdlenessByTheirOwnLimitsAndOnlyReportServingKinds) {
  policy().idleAfter = 30min;
  addIdle(scene, "job", "Job");
  addIdle(scene, "notebook", "StatefulSet");
  EXPECT_THAT(after(0s), IsEmpty()) << "there are no fresh metrics";
  rules["pool"].activity = scene.activity.get();
  policy().idle.percent = 0.1;
  EXPECT_THAT(after(0s), IsEmpty());
  policy().idle.percent = 1;
  EXPECT_THAT(after(0s), ElementsAre("warn job", "report notebook"));
  policy().servingKinds = {"StatefulSet"};
  EXPECT_THAT(after(5min), ElementsAre("deactivate job", "warn notebook"));
  rules["pool"].activity = nullptr;
  EXPECT_THAT(after(5min), IsEmpty());
}

TEST(ReclaimPolicy, IsReadFromAnnotationsAndNamesABadOne) {
  const auto read = [](const std::string& name, const std::string& value) {
    return api::readReclaimPolicy({.annotations = {{"muster.dev/reclaim-" + name, value}}});
  };
  EXPECT_EQ(read("idle-after", "48h")->idleAfter, 48h);
  EXPECT_EQ(read("idle-watts", "130.5")->idle.watts, 130.5);
  EXPECT_FALSE(read("when", "Always")->onlyWhileOthersWait);
  EXPECT_THAT(read("exempt", "a/*, b/c")->exempt, ElementsAre("a/*", "b/c"));
  for (const auto& [name, value] : {std::pair("stray-after", "2d"),
                                    {"notice", "0"},
                                    {"action", "Delete"},
                                    {"when", "true"},
                                    {"idle-percent", "5%"},
                                    {"idle-watts", "nan"},
                                    {"exempt", "notebook"},
                                    {"serving-kinds", "Notebook"},
                                    {"idle-afer", "1h"}}) {
    const auto policy = read(name, value);
    ASSERT_FALSE(policy) << name;
    EXPECT_THAT(policy.error().message, HasSubstr(name));
  }
}

}  // namespace
}  // namespace muster::insight
