#include "tests/simulation/multikueue/site.h"

#include <fmt/format.h>

#include "api/well_known.h"
#include "base/encoding.h"
#include "base/yaml.h"
#include "jobs/admission.h"
#include "jobs/batch_job.h"
#include "multikueue/managed_by.h"
#include "tests/simulation/trace.h"

namespace muster::simulation {
namespace {

void defineOn(ModelServer& server, const api::Resource& kind, const Key& key,
              std::string_view fields = "{}") {
  Json object = parseYaml(fields)->front().value;
  ensure(object, "metadata") = at(named(key), "metadata");
  server.create(kind, std::move(object), "admin");
}

// A Connection must last as long as the run, and muster drops its servers when it likes.
class Line final : public kube::ApiServer {
 public:
  explicit Line(Connection& connection) : connection_(connection) {}

  net::Handle send(kube::Request request, std::function<void(kube::Reply)> done) override {
    return connection_.send(std::move(request), std::move(done));
  }
  net::Handle watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                    std::function<void(kube::Reply)> ended) override {
    return connection_.watch(std::move(request), std::move(onEvent), std::move(ended));
  }

 private:
  Connection& connection_;
};

}  // namespace

// A worker's Secret has the worker's name.
class Site::Connector final : public controllers::WorkerConnector {
 public:
  Connector(const Site& manager, Process& process, Connection::Hooks hooks)
      : manager_(manager), process_(process), hooks_(std::move(hooks)) {}

  Result<std::string> readFile(const std::string& path) override { return Error{"no " + path}; }

  Result<std::unique_ptr<kube::ApiServer>> connect(const api::KubeConfigLocation& where,
                                                   const std::string& /*kubeconfig*/) override {
    Site& worker = **std::ranges::find(manager_.workers_, where.location, &Site::name);
    Connection& connection = connections_.emplace_back(manager_.timeline_, worker.server, process_,
                                                       worker.onTheLine_, hooks_);
    worker.callers_.push_back(&connection);
    return {std::make_unique<Line>(connection)};
  }

 private:
  const Site& manager_;
  Process& process_;
  Connection::Hooks hooks_;
  std::deque<Connection> connections_;
};

Site::Site(Timeline& timeline, std::string called, api::Config config, int gpus,
           std::vector<Site*> workers)
    : name(std::move(called)),
      server(timeline.scheduler()),
      timeline_(timeline),
      config_(std::move(config)),
      workers_(std::move(workers)),
      world_{timeline, server},
      collector_(world_) {
  server.setWebhook(api::kJobs, [this](Json& job, const Json* old, const std::string& user) {
    const jobs::Verdict verdict = jobs::review(
        jobs::batchJob(), job, old, {.config = config_, .ownWrite = user.starts_with(name)});
    if (old == nullptr && !workers_.empty()) multikueue::delegate(api::kJobs, job);
    return verdict.refusals.empty() ? Result<>() : Error{verdict.refusals.front()};
  });
  server.onChange([this](const Change& change) {
    if (!timeline_.tracing() || change.after->is(api::kLeases)) return;
    timeline_.note(change.user, "[{}] {}", name, describe(change));
  });
  if (workers_.empty()) {
    jobController_.emplace(world_);
    kubelets_.emplace(world_);
  } else {
    defineWorkers();
  }
  defineQueues(gpus);
}

void Site::defineQueues(int gpus) {
  defineOn(server, api::kNamespaces, {"", kTeam});
  defineOn(server, api::kWorkloadPriorityClasses, {"", "low"}, "value: -10");
  defineOn(server, api::kWorkloadPriorityClasses, {"", "high"}, "value: 10");
  defineOn(server, api::kResourceFlavors, {"", "gpu"}, "spec: {nodeLabels: {site: " + name + "}}");
  defineOn(server, api::kClusterQueues, {"", "queue"},
           fmt::format(R"(spec:
  namespaceSelector: {{}}
  preemption: {{withinClusterQueue: LowerPriority}}
  admissionChecksStrategy: {{admissionChecks: [{}]}}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{{name: gpu, resources: [{{name: nvidia.com/gpu, nominalQuota: {}}}]}}])",
                       workers_.empty() ? "" : "{name: dispatch}", gpus));
  defineOn(server, api::kLocalQueues, {kTeam, "queue"}, "spec: {clusterQueue: queue}");
}

void Site::defineWorkers() {
  std::vector<std::string> names;
  for (const Site* worker : workers_) {
    names.push_back(worker->name);
    defineOn(server, api::kSecrets, {config_.ns, worker->name},
             "data: {kubeconfig: " + encodeBase64("kind: Config") + "}");
    defineOn(server, api::kMultiKueueClusters, {"", worker->name},
             "spec: {clusterSource: {kubeConfig: {location: " + worker->name + "}}}");
  }
  defineOn(server, api::kMultiKueueConfigs, {"", "workers"},
           fmt::format("spec: {{clusters: [{}]}}", fmt::join(names, ", ")));
  defineOn(server, api::kAdmissionChecks, {"", "dispatch"}, R"(spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers})");
}

void Site::startReplica(const Tampering& home, const Tampering& abroad) {
  Replica::Hooks hooks{.sent = [](const Connection&, const CallPtr&) {},
                       .exited =
                           [=, this] {
                             timeline_.later(timeline_.between(0s, 8s),
                                             [=, this] { startReplica(home, abroad); });
                           },
                       .tampering = home};
  if (!workers_.empty()) {
    hooks.connector = [=, this](Process& process, std::function<void()> crash) {
      return std::make_unique<Connector>(
          *this, process, Connection::Hooks{.crash = std::move(crash), .tampering = abroad});
    };
  }
  replicas_.push_back(std::make_unique<Replica>(timeline_, server, weather,
                                                fmt::format("{}/{}", name, replicas_.size()),
                                                config_, std::move(hooks)));
}

Replica* Site::leader() const {
  const auto found = std::ranges::find_if(replicas_, &Replica::leading);
  return found == replicas_.end() ? nullptr : found->get();
}

void Site::enter(Phase phase) {
  world_.phase = phase;
  if (phase != Phase::Storm) weather = fromManager = {};
  if (timeline_.now() >= cutOffUntil) onTheLine_ = fromManager;
  if (kubelets_) kubelets_->onNewPhase();
}

void Site::cutOffFor(Duration span) {
  timeline_.note(name, "! is cut off from the manager for {}", formatDuration(span));
  cutOffUntil = std::max(cutOffUntil, timeline_.now() + span);
  onTheLine_ = {.unreachable = 1};
  for (Connection* caller : callers_) caller->watches().breakAll();
  timeline_.later(span, [this] {
    if (timeline_.now() >= cutOffUntil) onTheLine_ = fromManager;
  });
}

}  // namespace muster::simulation
