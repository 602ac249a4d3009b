#include "tests/simulation/replica.h"

namespace muster::simulation {

Replica::Replica(Timeline& timeline, ModelServer& server, const Weather& weather, std::string name,
                 const api::Config& config, Hooks hooks)
    : timeline_(timeline),
      hooks_(std::move(hooks)),
      process_(timeline, std::move(name)),
      connection_(timeline, server, process_, weather,
                  {.sent = [this](const CallPtr& call) { hooks_.sent(connection_, call); },
                   .crash = [this] { crash(); },
                   .tampering = hooks_.tampering}),
      plane_(std::make_unique<controllers::ControlPlane>(process_, connection_, config)) {
  const api::LeaderElection& lease = config.leaderElection;
  election_ = std::make_unique<kube::LeaderElection>(
      process_, connection_,
      kube::ElectionOptions{{lease.resourceNamespace, lease.resourceName}, process_.name()},
      kube::ElectionCallbacks{
          .acquired = [this] { plane_->lead(); },
          .renewed = [this](Instant deadline) { plane_->setWriteDeadline(deadline); },
          .lost = [this] { exit("exits, having lost the Lease"); }});
  timeline_.note(process_.name(), "starts");
  if (hooks_.accounts) plane_->enableUsage(nullptr);
  if (hooks_.connector) {
    connector_ = hooks_.connector(process_, [this] { crash(); });
    plane_->enableMultiKueue(*connector_);
  }
  plane_->start();
  election_->start();
}

void Replica::crash() {
  exit("! crashes");
}

void Replica::stop() {
  if (std::exchange(stopping_, true)) return;
  timeline_.note(process_.name(), "! is told to stop");
  process_.post(
      0s, [this] { plane_->drain([this] { election_->release([this] { exit("exits"); }); }); });
}

void Replica::freezeFor(Duration span) {
  timeline_.note(process_.name(), "! freezes for {}", formatDuration(span));
  process_.freezeFor(span);
}

void Replica::exit(std::string_view why) {
  if (!alive()) return;
  timeline_.note(process_.name(), "{}", why);
  process_.kill();
  // Its own code may be on the stack.
  timeline_.later(0s, [this] {
    election_.reset();
    plane_.reset();
    hooks_.exited();
  });
}

}  // namespace muster::simulation
