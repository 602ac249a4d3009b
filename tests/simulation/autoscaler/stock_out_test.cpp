#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/well_known.h"
#include "base/patch.h"
#include "tests/simulation/autoscaler/plain_nodes.h"
#include "tests/simulation/autoscaler/scripted_muster.h"
#include "tests/simulation/world/job_controller.h"
#include "tests/support/machine_objects.h"

namespace muster::simulation {
namespace {

constexpr int kWorkers = 2;

struct StockOut {
  // The flavor spot has one node too few.
  int nodesOnDemand = kWorkers;
  int retries = 1;
};

// A Job's whole way through the check, placeholders and the fall-back from spot to on-demand. There
// is no garbage collector, so muster alone must clean up.
class StockOutRun {
 public:
  StockOutRun(StockOut stock, ScalingScript script)
      : stock_(stock),
        timeline_(script.seed, traceOfChosenSeed()),
        muster_(timeline_, server_, std::move(script)) {
    api::AutoscalerSettings& settings = muster_.config.settings.autoscaler;
    settings.mode = api::AutoscalerMode::NodesOnly;
    settings.placeholders.enabled = true;
    server_.onChange([this](const Change& change) { watch(change); });
  }

  // What went wrong.
  std::vector<std::string> play() {
    offerFlavor("spot", kWorkers - 1);
    offerFlavor("demand", stock_.nodesOnDemand);
    defineQueues();
    muster_.start();
    submit();
    if (stock_.nodesOnDemand >= kWorkers) {
      expect("the job does not run", [this] { return runningOnDemand() == kWorkers; });
    } else {
      expect("the quota is not returned", [this] { return hasGivenUp(); });
    }
    expect("placeholders are left behind", [this] {
      return std::ranges::none_of(server_.all(api::kPods),
                                  [](const ObjectPtr& pod) { return isPlaceholder(*pod); });
    });
    if (!muster_.script.stormy && attempts_ != 2) {
      faults_.push_back(fmt::format("{} attempts for two flavors", attempts_));
    }
    return faults_;
  }

  int writes() const { return muster_.writes(); }

 private:
  void expect(const char* complaint, const std::function<bool()>& done) {
    if (!muster_.await(done)) faults_.emplace_back(complaint);
  }

  void define(const api::Resource& resource, const char* name, const std::string& fields) {
    Json object = test::objectOf(resource, test::kTeamNamespace, name);
    applyMergePatch(object, *parseJson(fields));
    server_.create(resource, std::move(object), "admin");
  }

  void offerFlavor(const char* name, int nodes) {
    define(api::kResourceFlavors, name,
           fmt::format(R"({{"spec": {{"nodeLabels": {{"pool": "{}"}}}}}})", name));
    for (int node = 0; node < nodes; ++node) {
      nodes_.boot(fmt::format("{}-{}", name, node), {{"pool", name}});
    }
  }

  void defineQueues() {
    define(api::kNamespaces, test::kTeamNamespace.c_str(), "{}");
    define(api::kProvisioningRequestConfigs, "nodes",
           fmt::format(R"({{"spec": {{"provisioningClassName": "placeholder.muster.dev",
                                      "retryStrategy": {{"backoffLimitCount": {}}}}}}})",
                       stock_.retries));
    define(api::kAdmissionChecks, "nodes", R"({
      "metadata": {"annotations": {"muster.dev/provisioning-timeout": "1m",
                                   "muster.dev/skip-failed-flavor": "2m"}},
      "spec": {"controllerName": "kueue.x-k8s.io/provisioning-request",
               "parameters": {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig",
                              "name": "nodes"}}})");
    define(api::kClusterQueues, "queue", R"({"spec": {
      "namespaceSelector": {},
      "admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]},
      "resourceGroups": [{"coveredResources": ["nvidia.com/gpu"], "flavors": [
        {"name": "spot", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": "2"}]},
        {"name": "demand", "resources": [{"name": "nvidia.com/gpu", "nominalQuota": "2"}]}]}]}})");
    define(api::kLocalQueues, "queue", R"({"spec": {"clusterQueue": "queue"}})");
  }

  void submit() {
    Json job = test::objectOf(api::kJobs, test::kTeamNamespace, "train");
    ensure(job, "metadata", "labels", api::labels::kQueueName) = "queue";
    ensure(job, "spec") =
        JsonObject{{"suspend", true}, {"parallelism", kWorkers}, {"completions", kWorkers}};
    ensure(job, "spec", "template", "spec") = test::podSpecFor();
    server_.create(api::kJobs, std::move(job), "user");
  }

  std::ptrdiff_t runningOnDemand() const {
    return std::ranges::count_if(server_.all(api::kPods), [](const ObjectPtr& pod) {
      return !isPlaceholder(*pod) && asText(pod->spec("nodeName")).starts_with("demand");
    });
  }

  bool hasGivenUp() const {
    const std::vector<ObjectPtr> workloads = server_.all(api::kWorkloads);
    return workloads.size() == 1 && workloads.front()->spec("active") == false &&
           workloads.front()->status("admission").is_null() &&
           server_.all(api::kProvisioningRequests).empty();
  }

  void watch(const Change& change) {
    const Object& object = *change.after;
    if (object.is(api::kLeases)) return;
    timeline_.note(change.user, "{} {}", change.removed ? "deletes" : "writes", object.text);
    if (change.before) return;
    if (object.is(api::kProvisioningRequests)) ++attempts_;
    if (!object.is(api::kPods) || isPlaceholder(object)) return;
    if (stock_.nodesOnDemand < kWorkers || object.spec("nodeSelector", "pool") != "demand") {
      faults_.push_back(object.title() + " is made without room for its gang");
    }
  }

  StockOut stock_;
  Timeline timeline_;
  ModelServer server_{timeline_.scheduler()};
  World world_{timeline_, server_, Phase::Calm};
  JobController jobs_{world_};
  PlainNodes nodes_{timeline_, server_};
  int attempts_ = 0;
  std::vector<std::string> faults_;
  ScriptedMuster muster_;
};

TEST(StockOuts, EndOnTheNextFlavorOrWithoutQuotaAfterACrashAtEachWrite) {
  for (const StockOut stock : {StockOut{}, StockOut{.nodesOnDemand = 1}}) {
    SCOPED_TRACE(fmt::format("{} nodes on demand", stock.nodesOnDemand));
    StockOutRun whole(stock, {.stormy = false});
    ASSERT_THAT(whole.play(), testing::IsEmpty());
    ASSERT_GT(whole.writes(), 20);
    for (int write = 1; write <= whole.writes(); ++write) {
      EXPECT_THAT(StockOutRun(stock, {.stormy = false, .crashAfter = write}).play(),
                  testing::IsEmpty())
          << "killed after write " << write;
    }
  }
}

// A storm can make an attempt on either flavor time out.
TEST(StockOuts, EndOnTheNextFlavorOrWithoutQuotaInAStorm) {
  for (const std::uint64_t seed : chosenSeeds(50)) {
    const StockOut stock = seed % 2 == 0 ? StockOut{.retries = 9} : StockOut{.nodesOnDemand = 1};
    EXPECT_THAT(StockOutRun(stock, {.seed = seed}).play(), testing::IsEmpty())
        << "MUSTER_SEED=" << seed;
  }
}

TEST(StockOuts, AreCaughtStayingOnTheirFlavorWithAPlantedBug) {
  const auto forgetsSkips = [](kube::Request& request) {
    constexpr std::string_view kSkip = "spot until";
    const std::size_t found = request.body.find(kSkip);
    if (found != std::string::npos) request.body.replace(found, kSkip.size(), "none until");
  };
  EXPECT_THAT(StockOutRun({}, {.stormy = false, .bug = forgetsSkips}).play(),
              testing::Contains("the job does not run"));
}

}  // namespace
}  // namespace muster::simulation
