#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/simulation/autoscaler/plain_nodes.h"
#include "tests/simulation/autoscaler/scripted_muster.h"
#include "tests/support/machine_objects.h"

namespace muster::simulation {
namespace {

constexpr int kScarceNodes = 4;

// Two gangs of three compete for four nodes, with a third that can never be whole. There is no
// garbage collector and no preemption, so muster alone must clear the way and clean up.
class ScarceRun {
 public:
  explicit ScarceRun(ScalingScript script)
      : timeline_(script.seed, traceOfChosenSeed()),
        muster_(timeline_, server_, std::move(script)) {
    api::AutoscalerSettings& settings = muster_.config.settings.autoscaler;
    settings.mode = api::AutoscalerMode::NodesOnly;
    settings.placeholders.enabled = true;
    server_.onChange([this](const Change& change) { watch(change); });
  }

  // What went wrong.
  std::vector<std::string> play() {
    server_.create(api::kPodTemplates, test::templateObject(), "user");
    muster_.start();
    ask("one", 3);
    ask("two", 3);
    ask("huge", kScarceNodes + 1, "60");
    for (int node = 0; node < kScarceNodes; ++node) {
      timeline_.later(timeline_.between(15s, 25s),
                      [this, node] { nodes_.boot(fmt::format("node-{}", node)); });
    }
    if (!muster_.await([this] { return finished_ == 2 && timedOut_; })) {
      faults_.push_back(fmt::format("{} gangs have run, timed out: {}", finished_, timedOut_));
    }
    if (!muster_.await([this] { return server_.all(api::kPods).empty(); })) {
      faults_.emplace_back("placeholders are left behind");
    }
    return faults_;
  }

  int writes() const { return muster_.writes(); }

 private:
  void ask(const char* name, int pods, const char* seconds = "3600") {
    Json request = test::requestObject(name, pods, api::provisioning::kPlaceholderClass);
    ensure(request, "spec", "parameters", api::provisioning::kValidUntilParameter) = seconds;
    server_.create(api::kProvisioningRequests, std::move(request), "user");
  }

  void start(const Object& request) {
    const auto unbound = [](const ObjectPtr& pod) {
      return !isPlaceholder(*pod) && pod->spec("nodeName").is_null();
    };
    if (!started_.insert(request.meta.key).second) return;
    if (request.meta.key.name == "huge" || std::ranges::any_of(server_.all(api::kPods), unbound)) {
      faults_.push_back(request.title() + " is provisioned without its room");
    }
    for (int pod = 0; pod < 3; ++pod) {
      server_.create(api::kPods, test::consumerObject(request.json, pod), "job-controller");
    }
  }

  void finish(const Key& key) {
    const ObjectPtr request = server_.find(api::kProvisioningRequests, key);
    if (!request) return;
    server_.remove(*request, "user");
    ++finished_;
    for (const ObjectPtr& pod : server_.all(api::kPods)) {
      if (pod->meta.key.name.starts_with(key.name)) server_.remove(*pod, "user", "Background", 0);
    }
  }

  void watch(const Change& change) {
    const Object& object = *change.after;
    if (object.is(api::kLeases)) return;
    timeline_.note(change.user, "{} {}", change.removed ? "deletes" : "writes", object.text);
    if (!object.is(api::kProvisioningRequests) || change.removed) return;
    if (hasCondition(object.json, "Failed")) {
      timedOut_ = true;
      if (object.meta.key.name != "huge") faults_.push_back(object.title() + " has failed");
    } else if (hasCondition(object.json, "BookingExpired")) {
      timeline_.later(10s, [this, key = object.meta.key] { finish(key); });
    } else if (hasCondition(object.json, "Provisioned")) {
      timeline_.later(0s, [this, request = change.after] { start(*request); });
    }
  }

  Timeline timeline_;
  ModelServer server_{timeline_.scheduler()};
  PlainNodes nodes_{timeline_, server_};
  std::set<Key> started_;
  int finished_ = 0;
  bool timedOut_ = false;
  std::vector<std::string> faults_;
  ScriptedMuster muster_;
};

TEST(Placeholders, NeitherDeadlockNorLeakAfterACrashAtEachWrite) {
  ScarceRun whole({.stormy = false});
  ASSERT_THAT(whole.play(), testing::IsEmpty());
  ASSERT_GT(whole.writes(), 30);
  for (int write = 1; write <= whole.writes(); ++write) {
    EXPECT_THAT(ScarceRun({.stormy = false, .crashAfter = write}).play(), testing::IsEmpty())
        << "killed after write " << write;
  }
}

TEST(Placeholders, NeitherDeadlockNorLeakInAStorm) {
  for (const std::uint64_t seed : chosenSeeds(50)) {
    EXPECT_THAT(ScarceRun({.seed = seed}).play(), testing::IsEmpty()) << "MUSTER_SEED=" << seed;
  }
}

TEST(Placeholders, AreCaughtLeakingWithAPlantedBug) {
  const auto neverDeletes = [](kube::Request& request) {
    if (request.resource == api::kPods && request.verb == kube::Verb::Delete)
      request.key.ns = "void";
  };
  EXPECT_THAT(ScarceRun({.stormy = false, .bug = neverDeletes}).play(),
              testing::Contains("placeholders are left behind"));
}

}  // namespace
}  // namespace muster::simulation
