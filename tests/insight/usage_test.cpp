#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "api/codec.h"
#include "insight/usage/statement.h"
#include "insight/usage/summary.h"
#include "tests/insight/scene.h"

namespace muster::insight {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

UsageKey usageOf(const std::string& ns, const std::string& submitter = "ada",
                 const std::string& flavor = "a100") {
  return {{ns, "queue"}, "pool", flavor, kGpu, submitter};
}

Span spanOf(const std::string& ns, std::int64_t gpus, Time from, Time to = Time::max()) {
  return {std::make_shared<const Charges>(Charges{{usageOf(ns), gpus}}), from, to};
}

std::shared_ptr<const UsageRecord> storedDay(const UsageDay& day, Time through) {
  return std::make_shared<const UsageRecord>(
      readUsageRecord(usageConfigMap("system", day, through)));
}

std::optional<Stint> stintOfProp(const Prop& workload) {
  const std::vector<std::string> labels{"project"};
  return stintOf(api::read<api::Workload>(workload.json), gpu::Accelerators(), labels);
}

Result<std::vector<api::Budget>> budgetsFrom(const StringMap& annotations) {
  return api::readBudgets({.key = {"", "pool"}, .annotations = annotations});
}

TEST(Usage, AStintIsWhatAReservationStillHolds) {
  Scene scene;
  EXPECT_FALSE(stintOfProp(scene.workload("waits")));
  EXPECT_FALSE(stintOfProp(scene.workload("remote").admitted().with("status: {clusterName: far}")));
  Prop& grown = scene.workload("grown").reserved("1h").with(
      "metadata: {annotations: {kueue.x-k8s.io/workload-slice-replacement-for: team/old}}");
  EXPECT_FALSE(stintOfProp(grown));
  EXPECT_EQ(stintOfProp(grown.condition("Admitted", true, "1m"))->start, kSceneTime - 1min);

  const auto stint = stintOfProp(
      scene.workload("train", 4, 2)
          .admitted("1h")
          .condition("Finished", true, "10m")
          .with("metadata: {annotations: {muster.dev/submitter: ada}, labels: {project: x, b: c}}")
          .with("status: {reclaimablePods: [{name: main, count: 1}]}"));
  UsageKey key = usageOf("team");
  key.labels["project"] = "x";
  EXPECT_EQ(stint->charges, (Charges{{key, 6}}));
  EXPECT_EQ(stint->start, kSceneTime - 1h);
  EXPECT_EQ(stint->end, kSceneTime - 10min);
}

TEST(Usage, TheMeterFollowsRatesAndLoads) {
  const Key job{"team", "job"};
  const auto holding = [](std::int64_t gpus) {
    return Stint{kSceneTime, {}, {{usageOf("team"), gpus}}};
  };
  Meter meter;
  EXPECT_TRUE(meter.note(job, holding(4), kSceneTime + 1s));
  EXPECT_FALSE(meter.note(job, holding(4), kSceneTime + 5s));
  // 40 s unmeasured, 60 s at a half, then 20 s more at a half on two GPUs.
  meter.sample(job, 0.5, kSceneTime + 40s, kSceneTime + 100s);
  meter.note(job, holding(2), kSceneTime + 100s);
  meter.note(job, std::nullopt, kSceneTime + 120s);
  const auto use = firstUse(meter.spans(), Time(), kSceneTime + 1h);
  EXPECT_EQ(use->rows.at(usageOf("team")), (UsageSums{440, 280, 140}));
  meter.forgetBefore(kSceneTime + 120s);
  EXPECT_TRUE(meter.empty());
}

TEST(Usage, AnyCutsOfAnySpansAddUpToTheWhole) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    const auto upTo = [&](int most) { return std::chrono::seconds(random() % most); };
    std::vector<Span> spans;
    double whole = 0;
    for (int count = 0; count < 6; ++count) {
      const auto length = upTo(200'000) + 1s;
      const Time from = kSceneTime + upTo(400'000);
      spans.push_back(spanOf("team", count + 1, from, from + length));
      whole += static_cast<double>((count + 1) * length.count());
    }
    double sum = 0;
    for (Time from = kSceneTime, to = from; from < kSceneTime + 600'000s;) {
      if (from >= to) to = from + upTo(150'000);
      const auto use = firstUse(spans, from, to);
      if (use) sum += use->rows.at(usageOf("team")).held;
      from = use ? std::min(to, use->day + kOneDay) : to;
    }
    EXPECT_EQ(sum, whole) << seed;
  }
}

TEST(Usage, AFullRecordLosesDetailAndNeverTime) {
  UsageDay day{kSceneTime};
  const auto add = [&](int namespaces, int queues) {
    UsageRows more;
    for (int index = 0; index < 3000; ++index) {
      UsageKey key = usageOf(fmt::format("ns-{}", index % namespaces), fmt::format("{}", index));
      key.localQueue.name = fmt::format("{:q>200}", index % queues);
      more[key].held = 10;
    }
    addWithinLimits(day.rows, more);
  };
  add(1, 1);
  EXPECT_EQ(day.rows.size(), 501U);
  addWithinLimits(day.rows, {{usageOf("quiet"), {.held = 10}}});
  EXPECT_TRUE(day.rows.contains(usageOf("quiet")));
  add(3000, 3000);
  const auto record = storedDay(day, kSceneTime);
  EXPECT_LT(record->text.size(), 501'000U);
  const std::vector days{UsageDay{kSceneTime, rowsOf(*record)}};
  EXPECT_EQ(summarize(days, {}).at(0).sums.held, 60'010);
}

TEST(Usage, ALightLoadAddsUpOverFrequentWrites) {
  UsageDay day{kSceneTime};
  for (int second = 0; second < 100; ++second) {
    addWithinLimits(day.rows, {{usageOf("team"), {1, 1, 0.3}}});
    day.rows = rowsOf(*storedDay(day, kSceneTime));
  }
  EXPECT_EQ(day.rows.at(usageOf("team")), (UsageSums{100, 100, 30}));
}

TEST(Usage, ADamagedRecordCountsAsCompleteAndIsNamed) {
  for (const auto& [field, value] : {std::pair("version", "2"),
                                     {"through", "2031-01-01T00:00:00Z"},
                                     {"rows", "[1]\n"},
                                     {"rows", "{"}}) {
    Json map = usageConfigMap("system", {kSceneTime, {{usageOf("team"), {.held = 1}}}}, kSceneTime);
    ensure(map, "data", field) = value;
    const UsageRecords records{std::make_shared<const UsageRecord>(readUsageRecord(map))};
    EXPECT_EQ(recordedThrough(records, kSceneTime), kSceneTime + kOneDay) << value;
    const Statement statement = statementOf({}, records, {}, kSceneTime, {}, kSceneTime);
    EXPECT_TRUE(statement.days.empty());
    EXPECT_THAT(statement.warnings, ElementsAre(HasSubstr("system/muster-usage-2030-01-31")));
  }
}

TEST(Usage, ARecordFromAClockThatRanAheadHoldsNothingUp) {
  const UsageRecords records{storedDay({kSceneTime}, kSceneTime + 1h),
                             storedDay({kSceneTime + 48h}, kSceneTime + 49h)};
  EXPECT_EQ(recordedThrough(records, kSceneTime + 2h), kSceneTime + 1h);
}

TEST(Usage, PricesGoByFlavorThenResourceAndAreNeverPartial) {
  UsageKey slice = usageOf("b");
  slice.resource = "nvidia.com/mig-1g.5gb";
  slice.flavor = "sliced";
  const std::vector days{UsageDay{
      kSceneTime, {{usageOf("a"), {7200}}, {usageOf("a", "bo", "h100"), {3600}}, {slice, {3600}}}}};
  const std::vector<std::string> words{"h100=5", "nvidia.com/gpu=1.5"};
  const auto lines = summarize(days, {"month"}, *readPrices(words));
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_THAT(lines[0].group, ElementsAre("2030-01"));
  EXPECT_EQ(lines[0].cost, 2 * 1.5 + 5);
  EXPECT_FALSE(lines[1].cost);
  for (const char* bad : {"", "a=", "2,5", "a=-1", "nan", "a=1=2"}) {
    EXPECT_FALSE(readPrices(std::vector<std::string>{bad})) << bad;
  }
}

TEST(Budgets, AreReadFromAnnotationsOrRefusedByName) {
  using namespace api::annotations;
  const auto budgets = budgetsFrom(
      {{kBudget, "100"}, {kLocalBudgets, "a = 2.5,\n b/main=0,"}, {kBudgetPeriod, "week"}});
  EXPECT_THAT(*budgets,
              ElementsAre(api::Budget{"pool", {}, 100, api::BudgetPeriod::Week},
                          api::Budget{"pool", {"a", ""}, 2.5, api::BudgetPeriod::Week},
                          api::Budget{"pool", {"b", "main"}, 0, api::BudgetPeriod::Week}));
  for (const auto& [name, value] : {std::pair(kBudget, "100h"),
                                    {kBudget, "-1"},
                                    {kBudget, "nan"},
                                    {kBudget, ""},
                                    {kLocalBudgets, "a"},
                                    {kLocalBudgets, "a/=1"},
                                    {kLocalBudgets, "=1"},
                                    {kLocalBudgets, "a=1,a=2"},
                                    {kBudgetPeriod, "year"},
                                    {kBudgetWarning, "101"}}) {
    const auto read = budgetsFrom({{name, value}});
    ASSERT_FALSE(read) << value;
    EXPECT_THAT(read.error().message, HasSubstr(name));
  }
}

// The 31st of January 2030 is a Thursday.
TEST(Budgets, CountTheirOwnPeriodAndForeseeTheNextLevel) {
  const Time now = kSceneTime + 2h;
  UsageRecords records;
  for (const int age : {31, 4, 3}) {
    const Time day = kSceneTime - age * kOneDay;
    records.push_back(storedDay({day, {{usageOf("a"), {10 * 3600}}}}, day + kOneDay));
  }
  const std::vector spans{spanOf("a", 1, kSceneTime - 1h), spanOf("ab", 3, kSceneTime)};
  const std::vector<api::Budget> budgets{{"pool", {"a", ""}, 10, api::BudgetPeriod::Day},
                                         {"pool", {"a", "queue"}, 15, api::BudgetPeriod::Week},
                                         {"pool", {}, 29},
                                         {"other", {}, 1}};
  std::vector<std::string> told;
  for (const BudgetStanding& each : standingsOf(budgets, records, spans, now)) {
    told.push_back(fmt::format("{} {} until {}", *each.usedHours, nameOf(each.level),
                               formatTime(each.nextChange)));
  }
  EXPECT_THAT(
      told,
      ElementsAre("2 Within until 2030-01-31T08:00:00Z", "13 Warning until 2030-01-31T04:00:00Z",
                  "29 Spent until 2030-02-01T00:00:00Z", "0 Within until 2030-02-01T00:00:00Z"));
}

TEST(Usage, ANamespaceLearnsNothingOfAnother) {
  const UsageRecords records{storedDay(
      {kSceneTime, {{usageOf("a"), {60}}, {usageOf("ab", "secret"), {7}}}}, kSceneTime + 1min)};
  const std::vector spans{spanOf("a", 1, kSceneTime), spanOf("ab", 1, kSceneTime)};
  const std::vector<api::Budget> budgets{
      {"pool", {}, 9}, {"pool", {"a", ""}, 9}, {"pool", {"ab", ""}, 9}, {"secret", {}, 9}};
  const std::string text = statementText(
      statementOf({"a", {"pool"}}, records, spans, kSceneTime + 1min, budgets, kSceneTime + 1h));
  EXPECT_THAT(text, testing::Not(testing::AnyOf(HasSubstr("\"ab\""), HasSubstr("secret"))));
  const auto statement = readStatement(text);
  EXPECT_EQ(summarize(statement->days, {}).at(0).sums.held, 3600);
  ASSERT_EQ(statement->budgets.size(), 2U);
  EXPECT_FALSE(statement->budgets[0].usedHours);
  EXPECT_EQ(statement->budgets[1].usedHours, 1);
}

}  // namespace
}  // namespace muster::insight
