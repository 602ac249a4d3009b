#include "dashboard/telemetry.h"

#include <algorithm>

#include "insight/audit/activity_query.h"

namespace muster::dashboard {
namespace {

std::shared_ptr<const Loads> loadsIn(const prom::Answer& answer) {
  auto loads = std::make_shared<Loads>();
  for (gpu::Reading& reading : gpu::readingsOf(gpu::kUtilization, answer.samples)) {
    if (!reading.pod.name.empty()) loads->byPod[reading.pod].push_back(reading);
    loads->byHost[reading.device.host].push_back(std::move(reading));
  }
  return loads;
}

}  // namespace

Telemetry::Telemetry(net::EventLoop& loop, prom::Server server, const survey::AuditSetup& setup)
    : loop_(loop), client_(loop, std::move(server)) {
  using namespace std::chrono_literals;
  const Duration slowly = std::clamp<Duration>(setup.idleWindow / 2, 4s, 1min);
  polls_.push_back(
      {gpu::queryFor({.metric = gpu::kUtilization}), 5s,
       [this](const prom::Answer* answer) { loads_ = answer ? loadsIn(*answer) : nullptr; }});
  polls_.push_back({insight::activityQuery(setup.idleWindow), slowly,
                    [this, window = setup.idleWindow](const prom::Answer* answer) {
                      activity_ = nullptr;
                      if (answer == nullptr) return;
                      activity_ = std::make_shared<insight::Activity>(
                          insight::activityOf(answer->samples, answer->warnings, window));
                    }});
  polls_.push_back({gpu::healthQuery(setup.health.xidExpiry), slowly,
                    [this, health = setup.health](const prom::Answer* answer) {
                      faults_.clear();
                      if (answer != nullptr)
                        faults_ = gpu::healthOf(answer->samples, health).faults;
                    }});
}

void Telemetry::refresh() {
  static constexpr int kRestFactor = 10;
  const Instant asked = loop_.monotonic();
  for (Poll& poll : polls_) {
    if (asked < poll.due) continue;
    // What was true when the page was last looked at must not pass for the present.
    if (poll.due < asked - poll.every * 2) {
      poll.take(nullptr);
      ++version_;
    }
    poll.due = Instant::max();
    poll.call = client_.query(poll.query, [this, &poll, asked](const Result<prom::Answer>& answer) {
      poll.failure = answer ? "" : answer.error().message;
      poll.take(answer ? &*answer : nullptr);
      ++version_;
      // A large cluster's answers are dear to both sides, and so come less often.
      const Instant now = loop_.monotonic();
      poll.due = now + std::max(poll.every, answer ? (now - asked) * kRestFactor : Duration());
    });
  }
}

std::string Telemetry::failure() const {
  for (const Poll& poll : polls_) {
    if (!poll.failure.empty()) return poll.failure;
  }
  return {};
}

void Telemetry::addTo(Picture& picture) const {
  picture.evidence.activity = activity_;
  if (loads_) picture.loads = loads_;
  // Faults name nodes, which only those who may list them are told.
  if (!picture.evidence.has(api::kNodes)) return;
  picture.faults = faults_;
  picture.evidence.faults = survey::faultsByHost(faults_);
}

}  // namespace muster::dashboard
