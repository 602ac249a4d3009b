#include <fmt/format.h>
#include <gmock/gmock.h>

#include "capacity/autoscale/records.h"
#include "tests/simulation/autoscaler/cloud.h"
#include "tests/simulation/autoscaler/scripted_muster.h"
#include "tests/support/machine_objects.h"

namespace muster::simulation {
namespace {

constexpr int kNodesAtFirst = 2;
constexpr int kMostInGroup = 6;

// Gangs get their machines, run and end, under a muster that is killed and started again.
class ScalingRun {
 public:
  explicit ScalingRun(ScalingScript script)
      : timeline_(script.seed, traceOfChosenSeed()),
        muster_(timeline_, server_, std::move(script)) {
    api::AutoscalerSettings& settings = muster_.config.settings.autoscaler;
    settings.mode =
        muster_.script.seed % 2 == 0 ? api::AutoscalerMode::Full : api::AutoscalerMode::Beside;
    settings.policy.scaleDown = {
        .delayAfterAdd = 10s, .delayAfterFailure = 10s, .unneededTime = 10s};
    server_.onChange([this](const Change& change) { watch(change); });
  }

  // What went wrong.
  std::vector<std::string> play() {
    server_.create(api::kPodTemplates, test::templateObject(), "user");
    server_.create(test::kMachineSets,
                   test::groupObject("a", kNodesAtFirst, kNodesAtFirst, kMostInGroup), "user");
    server_.create(test::kMachineSets, test::groupObject("b", 0, 0, kMostInGroup), "user");
    timeline_.scheduler().advance(1min);
    cloud_.allowFailures(muster_.script.stormy ? timeline_.between(0, 2) : 1);
    muster_.start();
    impatient_ = muster_.script.stormy && timeline_.chance(0.5);
    for (const char* name : {"one", "two", "three"}) submit(name, timeline_.between(1, 4));
    awaitOrComplain("the gangs do not all start", [this] { return waiting_.empty(); });
    for (const ObjectPtr& request : server_.all(api::kProvisioningRequests)) end(request->meta.key);
    awaitOrComplain("something is left behind", [this] { return leftovers().empty(); });
    for (const std::string& leftover : leftovers()) faults_.push_back("left behind: " + leftover);
    const int needed = impatient_ ? kNodesAtFirst + pods_ : std::max(kNodesAtFirst, pods_);
    if (cloud_.made() - cloud_.failed() > needed) {
      faults_.push_back(fmt::format("bought too many: {} machines, of which {} failed, for {} pods",
                                    cloud_.made(), cloud_.failed(), pods_));
    }
    return faults_;
  }

  int writes() const { return muster_.writes(); }

 private:
  void awaitOrComplain(const char* complaint, const std::function<bool()>& done) {
    if (!muster_.await(done)) faults_.emplace_back(complaint);
  }

  void submit(const std::string& name, int pods) {
    const Key key{test::kTeamNamespace, name};
    const Duration arrival = timeline_.between(0s, 20s);
    pods_ += pods;
    waiting_.insert(key);
    timeline_.later(arrival, [this, name, pods] {
      server_.create(api::kProvisioningRequests, test::requestObject(name, pods), "user");
    });
    if (!impatient_) return;
    timeline_.later(arrival + timeline_.between(10ms, 40s), [this, key] { end(key); });
  }

  void end(const Key& key) {
    waiting_.erase(key);
    if (const ObjectPtr request = server_.find(api::kProvisioningRequests, key)) {
      server_.remove(*request, "user");
    }
    for (const ObjectPtr& pod : server_.all(api::kPods)) {
      if (pod->meta.key.name.starts_with(key.name)) server_.remove(*pod, "user", "Background", 0);
    }
  }

  bool runsPod(const std::string& node) const {
    return std::ranges::any_of(server_.all(api::kPods), [&](const ObjectPtr& pod) {
      return pod->spec("nodeName") == node.c_str();
    });
  }

  void start(const Object& request) {
    if (waiting_.erase(request.meta.key) == 0) return;
    const std::string label = capacity::autoscale::steeringLabel(request.meta.uid, 0);
    std::int64_t left = numberIn(at(items(request.spec("podSets"))[0], "count"));
    std::string last;
    for (const ObjectPtr& node : server_.all(api::kNodes)) {
      const std::string& name = node->meta.key.name;
      const bool usable = !node->status("allocatable", "nvidia.com/gpu").is_null() &&
                          items(node->spec("taints")).empty() && !gpusInUse().contains(name);
      if (left == 0 || !usable || !node->meta.labels.contains(label)) continue;
      bind(test::consumerObject(request.json, static_cast<int>(left--)), last = name);
    }
    if (left > 0) faults_.push_back(request.title() + " is provisioned without its room");
    // It stays when the job ends, so its node may need a drain.
    if (muster_.config.settings.autoscaler.mode == api::AutoscalerMode::Full && !last.empty()) {
      bind(test::podObject("beside-" + request.meta.key.name, "cpu"), last);
    }
  }

  std::set<std::string> gpusInUse() const {
    std::set<std::string> nodes;
    for (const ObjectPtr& pod : server_.all(api::kPods)) {
      if (!pod->meta.annotations.empty()) nodes.emplace(asText(pod->spec("nodeName")));
    }
    return nodes;
  }

  void bind(Json pod, const std::string& node) {
    ensure(pod, "spec", "nodeName") = node;
    server_.create(api::kPods, std::move(pod), "scheduler");
  }

  void watch(const Change& change) {
    const Object& object = *change.after;
    if (timeline_.tracing() && !object.is(api::kLeases)) {
      timeline_.note(change.user, "{} {}", change.removed ? "deletes" : "writes", object.text);
    }
    if (object.is(test::kMachines) && change.removed && runsPod(object.meta.key.name)) {
      faults_.push_back(object.title() + " is removed under a pod");
    }
    if (object.is(test::kMachineSets) && numberIn(object.spec("replicas")) > kMostInGroup) {
      faults_.push_back(object.title() + " is above its maximum");
    }
    if (!object.is(api::kProvisioningRequests) || change.removed) return;
    if (hasCondition(object.json, "Failed")) faults_.push_back(object.title() + " has failed");
    if (hasCondition(object.json, "Provisioned")) {
      timeline_.later(0s, [this, request = change.after] { start(*request); });
    }
  }

  std::vector<std::string> leftovers() const {
    std::vector<std::string> found;
    if (std::ssize(server_.all(test::kMachines)) != kNodesAtFirst) found.emplace_back("machines");
    for (const api::Resource& kind : {api::kNodes, test::kMachines}) {
      for (const ObjectPtr& object : server_.all(kind)) {
        for (const char* trace :
             {"muster.dev", "scale-down-disabled", "ToBeDeleted", "unschedulable"}) {
          if (object->text.find(trace) != std::string::npos) found.push_back(object->text);
        }
      }
    }
    return found;
  }

  Timeline timeline_;
  ModelServer server_{timeline_.scheduler()};
  World world_{timeline_, server_};
  Cloud cloud_{world_};
  // Users withdraw their gangs at any moment.
  bool impatient_ = false;
  int pods_ = 0;
  std::set<Key> waiting_;
  std::vector<std::string> faults_;
  ScriptedMuster muster_;
};

TEST(Autoscaler, BuysNothingTwiceAndLeaksNothingAfterACrashAtEachWrite) {
  for (const std::uint64_t seed : {1, 2}) {
    ScalingRun whole({.seed = seed, .stormy = false});
    ASSERT_THAT(whole.play(), testing::IsEmpty());
    ASSERT_GT(whole.writes(), 20);
    for (int write = 1; write <= whole.writes(); ++write) {
      EXPECT_THAT(ScalingRun({.seed = seed, .stormy = false, .crashAfter = write}).play(),
                  testing::IsEmpty())
          << "seed " << seed << ", killed after write " << write;
    }
  }
}

TEST(Autoscaler, BuysNothingTwiceAndLeaksNothingInAStorm) {
  for (const std::uint64_t seed : chosenSeeds(100)) {
    EXPECT_THAT(ScalingRun({.seed = seed}).play(), testing::IsEmpty()) << "MUSTER_SEED=" << seed;
  }
}

TEST(Autoscaler, IsCaughtWithAPlantedBug) {
  const auto patchOf = [](const api::Resource& resource, std::function<void(Json&)> change) {
    return [resource, change = std::move(change)](kube::Request& request) {
      if (request.resource != resource || request.verb != kube::Verb::MergePatch) return;
      Json body = *parseJson(request.body);
      change(body);
      request.body = muster::serialize(body);
    };
  };
  const auto forgetsPurchases = [](Json& body) {
    eraseMember(ensure(body, "metadata"), "annotations");
  };
  const auto buysOneMore = [](Json& body) {
    const std::int64_t replicas = numberIn(at(body, "spec", "replicas"));
    if (replicas > kNodesAtFirst) ensure(body, "spec", "replicas") = replicas + 1;
  };
  const auto faultsWith = [](std::function<void(kube::Request&)> bug) {
    return ScalingRun({.stormy = false, .bug = std::move(bug)}).play();
  };
  EXPECT_THAT(faultsWith(patchOf(test::kMachineSets, forgetsPurchases)),
              testing::Contains("left behind: machines"));
  EXPECT_THAT(faultsWith(patchOf(test::kMachineSets, buysOneMore)),
              testing::Contains(testing::StartsWith("bought too many")));
}

}  // namespace
}  // namespace muster::simulation
