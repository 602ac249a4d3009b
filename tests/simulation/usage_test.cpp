#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "api/budget.h"
#include "controllers/control_plane.h"
#include "insight/usage/record.h"
#include "net/log.h"
#include "tests/api/objects.h"
#include "tests/simulation/simulation.h"

namespace muster::simulation {
namespace {

using testing::HasSubstr;

TEST(UsageSeeds, NeitherLoseNorDoubleGpuTime) {
  const char* wanted = std::getenv("MUSTER_SEEDS");
  const std::uint64_t seeds = wanted != nullptr ? std::stoull(wanted) : 60;
  std::uint64_t leaders = 0;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    Report report = simulate({.seed = seed, .accounts = true});
    EXPECT_FALSE(report.finding) << "seed " << seed << ": " << report.finding->text();
    EXPECT_EQ(report.miscount, "") << "seed " << seed;
    leaders += report.tally["changes of leader"];
  }
  EXPECT_GT(leaders, 2 * seeds);
}

// The first miscount of a muster that stores a wrong time as the end of its records.
std::string miscountWithEndOffBy(Duration error) {
  const auto misdate = [error](kube::Request& request) {
    if (request.resource != api::kConfigMaps || request.body.empty()) return;
    Json map = *parseJson(request.body);
    const Time through = *parseTime(asText(at(map, "data", "through")));
    ensure(map, "data", "through") = formatTime(std::max(through + error, insight::dayOf(through)));
    request.body = serialize(map);
  };
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const Report report =
        simulate({.seed = seed, .tampering = {.request = misdate}, .accounts = true});
    if (!report.miscount.empty()) return report.miscount;
  }
  return "";
}

TEST(UsageSeeds, CatchRecordsThatSkipTime) {
  EXPECT_THAT(miscountWithEndOffBy(20s), HasSubstr("too little"));
}

// One muster in good weather, from midnight on the first of January.
class Accounts : public testing::Test {
 protected:
  Accounts() {
    log::setLevel(log::Level::Off);
    create(api::kNamespaces, "metadata: {name: team}");
    create(api::kResourceFlavors, "metadata: {name: h100}");
    create(api::kClusterQueues, R"(
      metadata: {name: pool}
      spec:
        namespaceSelector: {}
        resourceGroups:
        - coveredResources: [cpu, nvidia.com/gpu]
          flavors:
          - name: h100
            resources: [{name: cpu, nominalQuota: 64}, {name: nvidia.com/gpu, nominalQuota: 64}])");
    addQueue("main");
    restart();
  }

  void restart() {
    api::Config config = api::defaultConfig();
    // No pod ever runs here, and none may be waited for.
    config.waitForPodsReady.reset();
    plane.emplace(process, connection, std::move(config));
    plane->enableUsage(nullptr);
    plane->start();
    plane->lead();
    pass(0s);
  }

  void create(const api::Resource& kind, std::string_view yaml) {
    ASSERT_TRUE(server.create(kind, test::yaml(yaml), "someone"));
  }
  void addQueue(const char* name) {
    create(api::kLocalQueues,
           fmt::format("{{metadata: {{namespace: team, name: {}}}, spec: {{clusterQueue: pool}}}}",
                       name));
  }
  void submit(const char* name, const char* limits, const char* queue = "main") {
    create(api::kWorkloads, fmt::format(R"(
      metadata: {{namespace: team, name: {}, finalizers: [kueue.x-k8s.io/resource-in-use]}}
      spec:
        queueName: {}
        podSets: [{{name: main, count: 1, template: {{spec: {{containers: [{{name: a, resources: {{limits: {{{}}}}}}}]}}}}}}])",
                                        name, queue, limits));
    pass(0s);
  }
  void annotate(const char* name, const char* value) {
    server.edit(*server.find(api::kClusterQueues, {"", "pool"}), "someone",
                [&](Json& queue) { ensure(queue, "metadata", "annotations", name) = value; });
    pass(0s);
  }
  // And a little more, for the writes.
  void pass(Duration span) { timeline.scheduler().advance(span + 100ms); }

  ObjectPtr workload(const char* name) const {
    return server.find(api::kWorkloads, {"team", name});
  }
  bool admitted(const char* name) const { return hasCondition(workload(name)->json, "Admitted"); }
  std::string reason(const char* name) const {
    return std::string(asText(at(conditionOf(workload(name)->json, "QuotaReserved"), "message")));
  }
  // GPU-seconds by day.
  std::map<std::string, double> recorded() const {
    std::map<std::string, double> days;
    for (const ObjectPtr& map : server.all(api::kConfigMaps)) {
      const insight::UsageRecord record = insight::readUsageRecord(map->json);
      double& sum = days[insight::formatDay(record.day)];
      for (const auto& entry : record.totals) sum += entry.second;
    }
    return days;
  }

  Timeline timeline{1};
  ModelServer server{timeline.scheduler()};
  Weather weather;
  Process process{timeline, "muster"};
  Connection connection{timeline, server, process, weather};
  std::optional<controllers::ControlPlane> plane;
};

TEST_F(Accounts, HeldGpusCostNoWriteUntilTheDayEndsWhenOldRecordsGo) {
  using namespace std::chrono;
  for (const days age : {days(398), days(399)}) {
    const Time day = test::ManualScheduler::kStart - age;
    ASSERT_TRUE(server.create(
        api::kConfigMaps, insight::usageConfigMap(api::kDefaultNamespace, {day}, day), "muster"));
  }
  submit("train", "nvidia.com/gpu: 2");
  pass(10s);
  const Revision atRest = server.revision();
  pass(23h);
  EXPECT_EQ(server.revision(), atRest);
  pass(1h + 10min);
  server.remove(*workload("train"), "someone");
  pass(1s);
  EXPECT_FALSE(workload("train"));
  // The 400 days that end on the second of January begin 398 days before the first.
  EXPECT_THAT(recorded(), testing::ElementsAre(testing::Pair("2028-11-29", 0),
                                               testing::Pair("2030-01-01", 2 * 86400),
                                               testing::Pair("2030-01-02", 2 * 610)));
}

TEST_F(Accounts, ASpentBudgetHoldsNewGpuWorkUntilThePeriodTurns) {
  annotate(api::annotations::kBudgetPeriod, "day");
  annotate(api::annotations::kLocalBudgets, "team=8");
  submit("first", "nvidia.com/gpu: 8");
  pass(59min + 58s);
  submit("just-in-time", "nvidia.com/gpu: 1");
  pass(2s);
  submit("late", "nvidia.com/gpu: 1");
  addQueue("side-door");
  submit("sly", "nvidia.com/gpu: 1", "side-door");
  submit("plain", "cpu: 1");
  EXPECT_TRUE(admitted("first") && admitted("just-in-time") && admitted("plain"));
  EXPECT_THAT(reason("late"), HasSubstr("namespace team in ClusterQueue pool, 8 GPU-hours a day"));
  EXPECT_EQ(api::budgetHoldEnd(reason("sly")), test::ManualScheduler::kStart + 24h);

  pass(10s);
  const Revision held = server.revision();
  restart();
  pass(22h + 59min);
  EXPECT_EQ(server.revision(), held);
  pass(1min);
  EXPECT_TRUE(admitted("late") && admitted("sly"));
}

TEST_F(Accounts, ARecordOfALaterFormatIsLeftAloneAndHoldsNothingUp) {
  const Time today = test::ManualScheduler::kStart;
  Json later = insight::usageConfigMap(api::kDefaultNamespace, {today}, today);
  ensure(later, "data", "version") = "2";
  ASSERT_TRUE(server.create(api::kConfigMaps, later, "muster"));
  submit("train", "nvidia.com/gpu: 2");
  pass(1min);
  server.remove(*workload("train"), "someone");
  pass(1s);
  EXPECT_FALSE(workload("train"));
  EXPECT_EQ(at(server.all(api::kConfigMaps).at(0)->json, "data"), at(later, "data"));
}

TEST_F(Accounts, RecordsThatCannotBeWrittenDelayAReleaseOnceAndLoseNothing) {
  bool refuses = true;
  server.setWebhook(api::kConfigMaps, [&](Json&, const Json*, const std::string&) {
    return refuses ? Result<>(Error{"over quota"}) : Result<>();
  });
  submit("a", "nvidia.com/gpu: 1");
  submit("b", "nvidia.com/gpu: 1");
  pass(1min);
  server.remove(*workload("a"), "someone");
  pass(4s);
  EXPECT_TRUE(workload("a"));
  pass(1s);
  server.remove(*workload("b"), "someone");
  pass(0s);
  EXPECT_FALSE(workload("a") || workload("b"));
  refuses = false;
  pass(20s);
  EXPECT_THAT(recorded(), testing::ElementsAre(testing::Pair("2030-01-01", 2 * 65)));
}

}  // namespace
}  // namespace muster::simulation
