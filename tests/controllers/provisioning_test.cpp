#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/codec.h"
#include "base/encoding.h"
#include "controllers/provisioning/order.h"
#include "tests/support/json_literal.h"

namespace muster::controllers::provisioning {
namespace {

using api::CheckState;

constexpr const char* kGpuPod =
    R"({"spec": {"containers": [{"image": "a", "resources": {"limits": {"gpu": 1}}}]}})";
constexpr const char* kOtherGpuPod =
    R"({"spec": {"containers": [{"image": "b", "resources": {"requests": {"gpu": "1000m"}}}]}})";
constexpr const char* kPlainPod = R"({"spec": {"containers": [{"image": "a"}]}})";

// A Workload that holds quota, its check, and the check's config.
struct Reserved {
  Json stored = test::json(R"({
    "metadata": {"namespace": "team", "name": "train", "uid": "u1"},
    "spec": {"podSets": []},
    "status": {"admission": {"clusterQueue": "cq", "podSetAssignments": []},
               "conditions": [{"type": "QuotaReserved", "status": "True"}]}})");
  api::Workload workload;
  api::AdmissionCheckState check{.name = "nodes"};
  api::ProvisioningRequestConfigSpec config{.provisioningClassName = "class"};
  CheckOptions options;

  void add(const char* name, const char* pod, int admitted, const char* flavor = "a") {
    ensure(stored, "spec", "podSets")
        .get_array()
        .emplace_back(JsonObject{{"name", name}, {"count", 9}, {"template", test::json(pod)}});
    ensure(stored, "status", "admission", "podSetAssignments")
        .get_array()
        .emplace_back(JsonObject{
            {"name", name}, {"count", admitted}, {"flavors", JsonObject{{"gpu", flavor}}}});
    workload = api::read<api::Workload>(stored);
  }

  Case asked() const { return {workload, check, config, options}; }

  Result<Order> order(const ResourceList& defaults = {}) const {
    const auto flavors = [](const std::string& name) {
      auto flavor = std::make_shared<api::ResourceFlavor>();
      flavor->spec.nodeLabels = {{"model", name}};
      return flavor;
    };
    return makeOrder(asked(), stored, flavors, defaults);
  }

  api::ProvisioningRequest request(const std::vector<const char*>& holding = {}) const {
    auto made = api::read<api::ProvisioningRequest>(order()->request);
    for (const char* type : holding) made.status.conditions.push_back({type, "True", "", "why"});
    return made;
  }

  std::optional<api::AdmissionCheckState> answerTo(const api::ProvisioningRequest& given) const {
    return answer(asked(), &given, Time());
  }

  // Such as "ppt-train-nodes-1-a x2".
  std::vector<std::string> podSets() const {
    std::vector<std::string> texts;
    for (const api::RequestedPodSet& each : request().spec.podSets) {
      texts.push_back(fmt::format("{} x{}", each.podTemplateRef.name.substr(18), each.count));
    }
    return texts;
  }
};

Reserved withOnePodSet() {
  Reserved reserved;
  reserved.add("main", kGpuPod, 2);
  return reserved;
}

TEST(ProvisioningCheck, TheFirstMatchingConditionDecides) {
  struct Row {
    std::vector<const char*> holding;
    int retries;
    bool admitted;
    std::optional<CheckState> expected;
  };
  const std::vector<Row> rows = {
      {{}, 0, false, std::nullopt},
      {{"Accepted"}, 0, false, CheckState::Pending},
      {{"Provisioned"}, 0, false, CheckState::Ready},
      {{"Provisioned"}, 0, true, std::nullopt},
      {{"Provisioned", "CapacityRevoked", "Failed"}, 2, false, CheckState::Retry},
      {{"Failed"}, 0, true, CheckState::Retry},
      {{"Failed"}, 3, false, CheckState::Rejected},
      {{"Provisioned", "BookingExpired", "CapacityRevoked"}, 0, false, CheckState::Rejected},
      {{"Provisioned", "CapacityRevoked"}, 0, true, CheckState::Rejected},
      {{"Provisioned", "BookingExpired"}, 0, false, CheckState::Retry},
      {{"Provisioned", "BookingExpired"}, 3, false, CheckState::Rejected},
      {{"Provisioned", "BookingExpired"}, 0, true, std::nullopt},
  };
  for (const Row& row : rows) {
    Reserved reserved = withOnePodSet();
    reserved.check.retryCount = row.retries;
    if (row.admitted) reserved.workload.status.conditions.push_back({"Admitted", "True"});
    const auto given = reserved.answerTo(reserved.request(row.holding));
    EXPECT_EQ(given ? std::optional(given->state) : std::nullopt, row.expected)
        << "row " << &row - rows.data();
  }
}

TEST(ProvisioningCheck, TheBackoffDoublesUpToItsCapAndNeverOverflows) {
  Reserved reserved = withOnePodSet();
  reserved.config.retryStrategy.backoffLimitCount = INT32_MAX;
  for (const auto& [retries, seconds] :
       {std::pair(0, 60), {1, 120}, {4, 960}, {5, 1800}, {INT32_MAX - 1, 1800}}) {
    reserved.check.retryCount = retries;
    EXPECT_EQ(reserved.answerTo(reserved.request({"Failed"}))->requeueAfterSeconds, seconds);
  }
  reserved.check.retryCount.reset();
  reserved.config.retryStrategy.backoffLimitCount = 0;
  EXPECT_EQ(reserved.answerTo(reserved.request({"Failed"}))->state, CheckState::Rejected);
}

TEST(ProvisioningCheck, PodSetsMergeByPolicyButNeverAcrossFlavors) {
  using testing::ElementsAre;
  Reserved reserved;
  reserved.add("a", kGpuPod, 1);
  reserved.add("b", kGpuPod, 2);
  reserved.add("c", kOtherGpuPod, 3);
  reserved.add("d", kGpuPod, 4, "other");
  reserved.add("none", kGpuPod, 0);
  reserved.add("head", kPlainPod, 1);
  EXPECT_THAT(reserved.podSets(), ElementsAre("a x1", "b x2", "c x3", "d x4", "head x1"));
  reserved.config.managedResources = {"gpu"};
  reserved.config.podSetMergePolicy = api::PodSetMergePolicy::IdenticalPodTemplates;
  EXPECT_THAT(reserved.podSets(), ElementsAre("a x3", "c x3", "d x4"));
  reserved.config.podSetMergePolicy =
      api::PodSetMergePolicy::IdenticalWorkloadSchedulingRequirements;
  EXPECT_THAT(reserved.podSets(), ElementsAre("a x6", "d x4"));

  api::ProvisioningRequest request = reserved.request({"Provisioned"});
  request.status.provisioningClassDetails = {{"muster.dev/node-selector-0", "room=x"},
                                             {"muster.dev/node-selector-1", "room=y"}};
  const auto ready = reserved.answerTo(request);
  std::string rooms;
  for (const api::PodSetUpdate& update : ready->podSetUpdates) {
    rooms += fmt::format("{}:{} ", update.name, lookup(update.nodeSelector, "room"));
    EXPECT_EQ(update.annotations.size(), 2U);
  }
  EXPECT_EQ(rooms, "a:x b:x c:x d:y ");
}

TEST(ProvisioningCheck, ADetailThatIsNoLabelFailsTheAttempt) {
  Reserved reserved = withOnePodSet();
  api::ProvisioningRequest request = reserved.request({"Provisioned"});
  request.status.provisioningClassDetails = {{"muster.dev/node-selector-0", "room=a b"}};
  EXPECT_EQ(reserved.answerTo(request)->state, CheckState::Retry);
}

TEST(ProvisioningCheck, ATemplateRequestsWhatItsPodsWill) {
  const ResourceList defaults{{"cpu", Quantity::milli(500)}, {"gpu", Quantity::whole(7)}};
  const Json pod = at(withOnePodSet().order(defaults)->templates.at(0), "template", "spec");
  EXPECT_EQ(at(items(at(pod, "containers")).at(0), "resources", "requests"),
            test::json(R"({"cpu": "500m", "gpu": "1"})"));
  EXPECT_EQ(at(pod, "nodeSelector"), test::json(R"({"model": "a"})"));
}

TEST(ProvisioningCheck, ARequestServesOnlyTheReservationAndConfigThatItWasMadeFor) {
  Reserved made = withOnePodSet();
  made.config.parameters = {{"zone", "a"}};
  made.workload.metadata.annotations = {{"provreq.kueue.x-k8s.io/zone", "b"}};
  api::ProvisioningRequest request = made.request();
  EXPECT_TRUE(isCurrent(request, made.asked()));

  const std::vector<void (*)(Reserved&)> changes = {
      [](Reserved& r) { r.config.provisioningClassName = "other"; },
      [](Reserved& r) { r.config.parameters["more"] = "1"; },
      [](Reserved& r) { r.config.managedResources = {"tpu"}; },
      [](Reserved& r) { r.workload.metadata.uid = {"u2"}; },
      [](Reserved& r) { r.workload.status.schedulingStats.evictions = {{"Preempted", "", 1}}; },
      [](Reserved& r) { r.workload.status.admission->podSetAssignments[0].flavors["gpu"] = "b"; },
  };
  for (const auto& change : changes) {
    Reserved changed = made;
    change(changed);
    EXPECT_FALSE(isCurrent(request, changed.asked())) << "change " << &change - changes.data();
  }
  request.metadata.annotations.clear();
  EXPECT_TRUE(isCurrent(request, made.asked())) << "as Kueue makes it";
}

TEST(ProvisioningCheck, NamesCountAttemptsAndOutliveTheResetOfThatCount) {
  Reserved reserved = withOnePodSet();
  reserved.check.retryCount = 1;
  EXPECT_EQ(requestName(reserved.asked()), "train-nodes-2");
  reserved.check = *reserved.answerTo(reserved.request({"Provisioned"}));
  EXPECT_EQ(requestName(reserved.asked()), "train-nodes-2");

  const std::string request(250, 'x');
  const std::string whole = "ppt-" + request + "-main";
  EXPECT_EQ(templateName(request, "main"),
            whole.substr(0, 247) + "-" + sha1Hex(whole).substr(0, 5));
}

TEST(ProvisioningCheck, ThatWaitsForNodesGoesByItsFollower) {
  struct Row {
    std::vector<const char*> request;
    std::vector<const char*> follower;
    CheckState expected;
  };
  const std::vector<Row> rows = {
      {{"Provisioned"}, {"Accepted"}, CheckState::Pending},
      {{"Provisioned", "BookingExpired"}, {"Accepted"}, CheckState::Pending},
      {{"Provisioned"}, {"Provisioned"}, CheckState::Ready},
      {{"Provisioned"}, {"Failed"}, CheckState::Retry},
      {{"Provisioned"}, {"Provisioned", "BookingExpired"}, CheckState::Retry},
      {{"Failed"}, {"Provisioned"}, CheckState::Retry},
      {{"CapacityRevoked"}, {"Provisioned"}, CheckState::Rejected},
  };
  Reserved reserved = withOnePodSet();
  reserved.options.waitForNodes = true;
  EXPECT_EQ(reserved.answerTo(reserved.request({"Provisioned"})), std::nullopt);
  for (const Row& row : rows) {
    const auto request = reserved.request(row.request);
    const auto follower = reserved.request(row.follower);
    EXPECT_EQ(answer(reserved.asked(), &request, Time(), &follower).value().state, row.expected)
        << "row " << &row - rows.data();
  }
}

TEST(ProvisioningCheck, AFollowerSteersThePodsAndTheyConsumeTheRequestThatItFollows) {
  Reserved reserved = withOnePodSet();
  reserved.options.waitForNodes = true;
  reserved.config.podSetUpdates.nodeSelector = {{"resize", "id"}};
  auto request = reserved.request({"Provisioned"});
  request.metadata.uid = {"r1"};
  request.status.provisioningClassDetails = {{"id", "7"}};
  ASSERT_TRUE(needsFollower(reserved.asked(), request));
  auto next = api::read<api::ProvisioningRequest>(makeFollower(reserved.asked(), request).request);
  EXPECT_TRUE(follows(next, request));
  EXPECT_EQ(next.spec.podSets, request.spec.podSets);
  EXPECT_EQ(next.spec.parameters, (StringMap{{"muster.dev/follows", "train-nodes-1"},
                                             {"muster.dev/node-selector/resize", "7"}}));

  next.status = {{{"Provisioned", "True"}}, {{"muster.dev/node-selector-0", "room=true"}}};
  const auto update = answer(reserved.asked(), &request, Time(), &next).value().podSetUpdates.at(0);
  EXPECT_EQ(update.nodeSelector, (StringMap{{"resize", "7"}, {"room", "true"}}));
  EXPECT_EQ(lookup(update.annotations, api::provisioning::kConsumeAnnotation), "train-nodes-1");

  request.metadata.uid = {"made again"};
  EXPECT_FALSE(follows(next, request));
  request.status = next.status;
  EXPECT_FALSE(needsFollower(reserved.asked(), request)) << "muster has answered it";
}

TEST(ProvisioningCheck, ATimeOutEndsOnlyAWait) {
  Reserved reserved = withOnePodSet();
  reserved.options.timeout = std::chrono::minutes(1);
  const auto stateAfter = [&](int seconds, const char* holding) {
    const auto request = reserved.request({holding});
    return answer(reserved.asked(), &request, Time(std::chrono::seconds(seconds))).value().state;
  };
  EXPECT_EQ(stateAfter(59, "Accepted"), CheckState::Pending);
  EXPECT_EQ(stateAfter(60, "Accepted"), CheckState::Retry);
  EXPECT_EQ(stateAfter(60, "Provisioned"), CheckState::Ready);
}

TEST(ProvisioningCheck, PlaceholdersKnowTheTimeOutAndOutliveItsChange) {
  Reserved reserved = withOnePodSet();
  reserved.config.provisioningClassName = api::provisioning::kPlaceholderClass;
  reserved.options.timeout = std::chrono::minutes(1);
  const auto request = reserved.request();
  EXPECT_EQ(lookup(request.spec.parameters, "ValidUntilSeconds"), "60");
  reserved.options.timeout.reset();
  EXPECT_TRUE(isCurrent(request, reserved.asked()));
}

TEST(ProvisioningCheck, SkipsOnlyFlavorsThatItWasForAndThatHaveAnAlternative) {
  Reserved reserved;
  reserved.add("one", kGpuPod, 1, "spot");
  reserved.add("two", kGpuPod, 1, "reserved");
  reserved.add("three", kGpuPod, 1, "alone");
  api::ClusterQueue queue;
  queue.spec.resourceGroups = {{.flavors = {{"reserved"}, {"spot"}}}, {.flavors = {{"alone"}}}};
  EXPECT_THAT(flavorsToSkip(reserved.asked(), queue), testing::ElementsAre("reserved", "spot"));
  queue.spec.admissionChecksStrategy.admissionChecks = {{"nodes", {"spot", "alone"}}};
  EXPECT_THAT(flavorsToSkip(reserved.asked(), queue), testing::ElementsAre("spot"));
}

TEST(ProvisioningCheck, ABadOptionIsNamed) {
  const auto errorOf = [](const char* name, const char* value, api::AutoscalerMode mode) {
    api::AdmissionCheck check;
    check.metadata.annotations[name] = value;
    const auto options = optionsOf(check, mode);
    return options ? "" : options.error().message;
  };
  constexpr auto kOn = api::AutoscalerMode::NodesOnly;
  EXPECT_EQ(errorOf(kWaitForNodesOption, "true", kOn), "");
  EXPECT_THAT(errorOf(kWaitForNodesOption, "true", api::AutoscalerMode::Disabled),
              testing::HasSubstr("autoscaler.mode"));
  for (const char* name : {kWaitForNodesOption, kTimeoutOption, kSkipFlavorOption}) {
    for (const char* value : {"", "yes", "0s", "-1m", "10", "99999h"}) {
      EXPECT_THAT(errorOf(name, value, kOn), testing::HasSubstr(name)) << value;
    }
  }
}

}  // namespace
}  // namespace muster::controllers::provisioning
