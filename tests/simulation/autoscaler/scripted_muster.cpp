#include "tests/simulation/autoscaler/scripted_muster.h"

#include <cstdlib>
#include <iostream>
#include <numeric>

#include "api/machines.h"
#include "net/log.h"

namespace muster::simulation {

std::vector<std::uint64_t> chosenSeeds(std::uint64_t usual) {
  const char* first = std::getenv("MUSTER_SEED");
  const char* count = std::getenv("MUSTER_SEEDS");
  if (first != nullptr) usual = 1;
  std::vector<std::uint64_t> seeds(count == nullptr ? usual : std::stoull(count));
  std::iota(seeds.begin(), seeds.end(), first == nullptr ? 1 : std::stoull(first));
  return seeds;
}

std::ostream* traceOfChosenSeed() {
  return std::getenv("MUSTER_SEED") == nullptr ? nullptr : &std::cout;
}

ScriptedMuster::ScriptedMuster(Timeline& timeline, ModelServer& server, ScalingScript given)
    : script(std::move(given)), timeline_(timeline), server_(server) {
  log::setLevel(log::Level::Off);
}

void ScriptedMuster::start() {
  if (script.stormy) {
    weather_ = Weather::random(timeline_);
    weather_.crash = timeline_.pick({0.02, 0.1, 0.3});
  }
  beginLife();
}

// The storm ends half way, since nothing is promised while it lasts.
bool ScriptedMuster::await(const std::function<bool()>& done) {
  const Weather storm = weather_;
  for (int seconds = 0; seconds < 480 && !done(); ++seconds) {
    if (seconds == 120) weather_ = {};
    timeline_.scheduler().advance(1s);
  }
  // For the writes that are still on their way.
  weather_ = {};
  timeline_.scheduler().advance(kLongestWrite);
  for (int seconds = 0; seconds < 300 && !done(); ++seconds) timeline_.scheduler().advance(1s);
  weather_ = storm;
  return done();
}

void ScriptedMuster::beginLife() {
  Replica::Hooks hooks;
  hooks.exited = [this] { beginLife(); };
  hooks.sent = [this](const Connection&, const CallPtr& call) {
    const api::Resource& resource = call->request.resource;
    if (!isWrite(call->request) || resource == api::kLeases || resource == api::kEvents) return;
    if (++writes_ == script.crashAfter) timeline_.later(0s, [this] { lives_.back().crash(); });
  };
  hooks.tampering.request = [this](kube::Request& request) {
    if (script.bug) script.bug(request);
    if (request.subresource != "eviction") return;
    request = {.verb = kube::Verb::Delete, .resource = api::kPods, .key = request.key};
    request.body = R"({"gracePeriodSeconds": 0})";
  };
  hooks.tampering.reply = [](const kube::Request& request, kube::Reply& reply) {
    if (request.resource.group == api::kClusterApi) reply = {.code = 404};
  };
  lives_.emplace_back(timeline_, server_, weather_, fmt::format("muster-{}", lives_.size()), config,
                      std::move(hooks));
}

}  // namespace muster::simulation
