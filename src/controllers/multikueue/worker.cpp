#include "controllers/multikueue/worker.h"

#include <algorithm>

#include "api/well_known.h"
#include "kube/kubeconfig.h"
#include "kube/status.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

constexpr Duration kShortestGap = std::chrono::seconds(1);
constexpr Duration kLongestGap = std::chrono::seconds(10);
constexpr Duration kAnswerTimeout = std::chrono::seconds(10);
constexpr const char* kConnectionFailed = "ClientConnectionFailed";

}  // namespace

Worker::Worker(const Surround& around, const api::MultiKueueCluster& cluster)
    : around_(around),
      name_(cluster.metadata.key.name),
      source_(around.scheduler, around.home, around.config.ns, around.connector,
              cluster.spec.clusterSource, [this] { checkAfter({}); }) {
  const api::Condition* stored =
      api::findCondition(cluster.status.conditions, api::conditions::kActive);
  if (stored != nullptr && !stored->isTrue()) lostEarlier_ = stored->lastTransitionTime;
  checkAfter({});
}

multikueue::Sight Worker::sightOf(const Key& workload, const api::Resource* kind) const {
  multikueue::Sight sight{.cluster = name_};
  if (!condition_) return sight;
  sight.trouble = condition_->message;
  if (isConnected()) view_->look(workload, kind, sight);
  if (!sight.connected) sight.lostSince = condition_->lastTransitionTime;
  return sight;
}

void Worker::noteWriteDeadline() {
  if (view_) view_->setWriteDeadline(around_.writeDeadline);
}

void Worker::checkAfter(Duration delay) {
  timer_ = around_.scheduler.after(delay, [this] { check(); });
}

void Worker::check() {
  checkAfter(
      std::clamp(around_.config.multiKueue.workerLostTimeout / 4, kShortestGap, kLongestGap));
  if (!loadKubeconfig() || std::exchange(asking_, true)) return;
  question_ = server_->send({.verb = kube::Verb::List,
                             .resource = api::kWorkloads,
                             .limit = 1,
                             .timeout = kAnswerTimeout},
                            [this](const kube::Reply& reply) { onAnswer(reply); });
}

bool Worker::loadKubeconfig() {
  const std::optional<Result<std::string>> read = source_.read();
  if (!read) return false;
  const Result<std::string>& text = *read;
  if (text && server_ && *text == kubeconfig_) return true;
  disconnect();
  const auto& where = source().kubeConfig;
  if (!text) {
    fail(where ? "BadKubeConfig" : "BadClusterProfile", text.error().message);
    return false;
  }
  if (where->locationType == api::LocationType::Secret) {
    if (const auto vetted = kube::vetUntrustedKubeconfig(*text); !vetted) {
      fail("InsecureKubeConfig", fmt::format("The kubeconfig in Secret {} is refused: {}",
                                             where->location, vetted.error().message));
      return false;
    }
  }
  auto server = around_.connector.connect(*where, *text);
  if (!server) {
    fail("BadKubeConfig", server.error().message);
    return false;
  }
  server_ = *std::move(server);
  kubeconfig_ = *text;
  // New credentials are no outage, until they fail.
  if (isConnected()) condition_.reset();
  return true;
}

void Worker::onAnswer(const kube::Reply& reply) {
  asking_ = false;
  if (!reply.ok()) {
    failures_ = std::min(failures_ + 1, 2);
    // One lost request is not worth every list.
    if (failures_ == 1) return checkAfter(kShortestGap);
    view_.reset();
    // The words for one fault vary, and each change would be written to every Workload.
    const bool known = condition_ && condition_->reason == kConnectionFailed;
    if (std::exchange(failureCode_, reply.code) == reply.code && known) return;
    return fail(kConnectionFailed, kube::describe(reply));
  }
  failures_ = 0;
  if (view_) {
    view_->mend();
    return assessView();
  }
  view_ = std::make_unique<WorkerView>(around_.scheduler, *server_, around_.config,
                                       around_.workloads, [this] {
                                         assessView();
                                         // A kind that came late changes what can be offered.
                                         if (isConnected()) around_.changed();
                                       });
  noteWriteDeadline();
}

void Worker::assessView() {
  if (isConnected() || !view_->isSettled()) return;
  if (const std::string failure = view_->failure(); !failure.empty()) {
    return fail(kConnectionFailed, failure);
  }
  log::info("connected to the worker {}", name_);
  condition_ = {api::conditions::kActive, "True", "Active", "Connected",
                wholeSeconds(around_.scheduler.now())};
  lostEarlier_.reset();
  view_->queueEverything();
  around_.changed();
}

void Worker::disconnect() {
  question_ = {};
  asking_ = false;
  failures_ = 0;
  view_.reset();
  server_.reset();
}

void Worker::fail(const char* reason, const std::string& message) {
  if (condition_ && condition_->reason == reason && condition_->message == message) return;
  log::warning("cannot use the worker {}: {}", name_, message);
  const Time since = condition_ && !condition_->isTrue()
                         ? condition_->lastTransitionTime
                         : lostEarlier_.value_or(wholeSeconds(around_.scheduler.now()));
  condition_ = {api::conditions::kActive, "False", reason, message, since};
  around_.changed();
}

}  // namespace muster::controllers
