#include "controllers/control_plane.h"

#include <deque>

#include "api/well_known.h"
#include "controllers/audit/auditor.h"
#include "controllers/autoscaler/autoscaler.h"
#include "controllers/jobs/check_events.h"
#include "controllers/jobs/job_controller.h"
#include "controllers/multikueue/multikueue_controller.h"
#include "controllers/multikueue/queue_routes.h"
#include "controllers/observer.h"
#include "controllers/pause.h"
#include "controllers/pods/pod_controller.h"
#include "controllers/provisioning/provisioning_controller.h"
#include "controllers/queues/engine_feed.h"
#include "controllers/queues/queue_controller.h"
#include "controllers/topology/site_feed.h"
#include "controllers/topology/ungater.h"
#include "controllers/usage/accountant.h"
#include "controllers/workloads/workload_controller.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

kube::WriterLimits writerLimitsOf(const api::Config& config) {
  if (!config.clientConnection || config.clientConnection->qps <= 0) return {};
  return {.qps = config.clientConnection->qps, .burst = config.clientConnection->burst};
}

// The controllers, which exist only while this replica leads.
struct Leader {
  Leader(Context& context, kube::ApiServer& server, WorkerConnector* connector)
      : templates(context),
        provisioning(context, server, [this](const Key& key) { workloads->revisit(key); }),
        site(context, [this](const Key& key) { workloads->revisit(key); }),
        ungater(context, runs) {
    feedQuotaObjects(context);
    relayCheckMessages(context);
    if (connector != nullptr) {
      context.multiKueue = &multiKueue.emplace(context, server, *connector,
                                               [this](const Key& key) { workloads->revisit(key); });
    }
    for (const auto& kind : context.cluster.jobKinds) {
      jobs.emplace_back(context, *kind, templates, runs);
    }
    if (context.cluster.gated) pods.emplace(context, runs, ungater);
    const auto answers = [this](const api::Workload& workload) {
      return provisioning.answersFor(workload);
    };
    workloads.emplace(context, templates, runs, answers, [this](const api::Workload& workload) {
      for (JobController& controller : jobs) controller.revisitOwnerOf(workload);
      if (pods) pods->revisitGroupOf(workload);
      ungater.revisit(workload);
    });
    queues.emplace(context);
    announcePauses(context);
  }

  RunLog runs;
  TemplateBuffer templates;
  ProvisioningController provisioning;
  SiteFeed site;
  Ungater ungater;
  std::optional<MultiKueueController> multiKueue;
  std::deque<JobController> jobs;
  std::optional<PodController> pods;
  std::optional<WorkloadController> workloads;
  std::optional<QueueController> queues;
  std::optional<Auditor> auditor;
};

}  // namespace

class ControlPlane::Impl {
 public:
  Impl(net::Scheduler& clock, kube::ApiServer& server, api::Config settings)
      : scheduler(clock),
        config(std::move(settings)),
        cluster(scheduler, server, config),
        engine(config),
        writer(scheduler, server, writerLimitsOf(config)),
        server_(server),
        reader_(server),
        events_(scheduler, writer, "muster"),
        context_{scheduler, config, cluster, engine, writer, reader_, events_, [this] { wake(); }} {}

  void start() {
    cluster.localQueues.onChange([this](const auto& before, const auto& after) {
      const Key& key = (after ? after : before)->metadata.key;
      if ((before && after) || key.name != api::kDefaultLocalQueue || !defaults.get()) return;
      publishDefaults();
    });
    cluster.localQueues.refresh([this] { publishDefaults(); });
    Cluster::forEachCache(cluster, [](auto& cache) { cache.start(); });
    if (accountant) accountant->cache().start();
  }

  void lead() {
    if (std::exchange(elected_, true)) return;
    const auto readAgain = [this](auto& cache) {
      ++unread_;
      cache.refresh([this] {
        if (--unread_ > 0) return;
        timer_ = scheduler.after(Duration(0),
                                 [this] { cluster.whenNodesAreRead([this] { takeOver(); }); });
      });
    };
    Cluster::forEachCache(cluster, readAgain);
    if (accountant) readAgain(accountant->cache());
  }

  void enableUsage(prom::Client* prometheus) {
    if (config.settings.usage.interval > Duration(0)) {
      accountant = std::make_unique<Accountant>(context_, server_, prometheus);
    }
  }

  void enableMultiKueue(WorkerConnector& connector) {
    if (!config.gate("MultiKueue")) return;
    connector_ = &connector;
    routes_.emplace(scheduler, cluster, dispatching);
  }

  void mirror() {
    context_.mirrors = true;
    setWriteDeadline(Instant());
    lead();
  }

  void drain(std::function<void()> done) {
    draining_ = true;
    fenceWorkers();
    if (!autoscaler_) return writer.drain(std::move(done));
    const auto oneDone = [left = std::make_shared<int>(2), done = std::move(done)] {
      if (--*left == 0) done();
    };
    writer.drain(oneDone);
    autoscaler_->drain(oneDone);
  }

  void setWriteDeadline(Instant deadline) {
    deadline_ = deadline;
    writer.setDeadline(deadline);
    fenceWorkers();
    if (autoscaler_) autoscaler_->setWriteDeadline(deadline);
  }

  std::shared_ptr<const AutoscalerFigures> autoscalerFigures() const {
    return autoscaler_ ? autoscaler_->figures() : nullptr;
  }

  // What a new leader does before its first turn. Any read that this begins is cancelled.
  engine::Engine engineAsStored() {
    engine::Engine stored(config);
    Reader unheard(server_);
    Context context{scheduler, config, cluster, stored, writer, unheard, events_, [] {}, true};
    loadQuotaObjects(cluster, stored);
    loadSite(cluster, stored, scheduler.now());
    RunLog runs;
    WorkQueue later(scheduler, context.wake);
    LedgerFeed(context, runs, later).load();
    if (accountant) accountant->holdSpentQueues(stored);
    return stored;
  }

  net::Scheduler& scheduler;
  const api::Config config;
  Cluster cluster;
  engine::Engine engine;
  kube::Writer writer;
  Published<DefaultQueueNamespaces> defaults;
  Published<DispatchingQueues> dispatching;
  std::vector<std::function<void(const DefaultQueueNamespaces&)>> defaultsListeners;
  Observer* observer = nullptr;
  kube::ApiServer* clusterApi = nullptr;
  bool scales = config.settings.autoscaler.mode != api::AutoscalerMode::Disabled;
  bool audits = false;
  prom::Client* auditSource = nullptr;
  std::unique_ptr<Accountant> accountant;
  std::unique_ptr<Leader> leader;

 private:
  void publishDefaults() {
    DefaultQueueNamespaces names;
    cluster.localQueues.forEach([&](const api::LocalQueue& queue) {
      if (queue.metadata.key.name == api::kDefaultLocalQueue) names.insert(queue.metadata.key.ns);
    });
    defaults.publish(names);
    for (const auto& listener : defaultsListeners) listener(names);
  }

  void fenceWorkers() {
    if (context_.multiKueue == nullptr) return;
    context_.multiKueue->setWriteDeadline(draining_ ? Instant() : deadline_);
  }

  void takeOver() {
    leader = std::make_unique<Leader>(context_, server_, connector_);
    fenceWorkers();
    cluster.workloads.onChange([this](const WorkloadPtr& before, const WorkloadPtr& after) {
      if (observer != nullptr) observer->workloadChanged(before.get(), after.get());
    });
    log::info("leading, with {} ClusterQueues and {} Workloads", cluster.clusterQueues.size(),
              cluster.workloads.size());
    if (accountant) {
      accountant->lead(std::bind_front(&WorkloadController::revisit, &*leader->workloads));
      leader->workloads->askBeforeErasing(std::bind_front(&Accountant::mayErase, accountant.get()));
    }
    if (scales && !draining_) {
      autoscaler_.emplace(context_, server_, clusterApi).setWriteDeadline(deadline_);
    }
    if (audits && config.settings.audit.interval > Duration(0)) {
      leader->auditor.emplace(context_, server_, auditSource,
                              std::bind_front(&WorkloadController::reclaim, &*leader->workloads));
    }
    pass();
  }

  void wake() {
    if (std::exchange(awake_, true)) return;
    next_ = scheduler.after(Duration(0), [this] { pass(); });
  }

  // Nothing else runs meanwhile, so every controller sees the same caches.
  void pass() {
    awake_ = false;
    if (draining_) return;
    if (!isPaused(context_)) leader->provisioning.reconcileWaiting();
    if (leader->multiKueue) leader->multiKueue->reconcileWaiting();
    if (accountant) accountant->reconcileWaiting();
    leader->site.reconcileWaiting();
    leader->workloads->syncWaiting();
    leader->workloads->writeAll(schedule());
    for (JobController& controller : leader->jobs) controller.reconcileWaiting();
    if (leader->pods) leader->pods->reconcileWaiting();
    leader->ungater.reconcileWaiting();
    leader->queues->reconcileWaiting();
  }

  engine::Decisions schedule() {
    if (context_.mirrors || isPaused(context_)) return {};
    const Time now = scheduler.now();
    const bool due = lookAgain_ && *lookAgain_ <= now;
    if (!engine.hasWork() && !due) return {};
    const Instant began = scheduler.monotonic();
    engine::Decisions decisions = engine.schedule(now);
    if (observer != nullptr) observer->scheduled(decisions, scheduler.monotonic() - began);
    lookAgain_ = decisions.lookAgain;
    armEngineTimer();
    if (engine.hasWork()) wake();
    return decisions;
  }

  void armEngineTimer() {
    if (!lookAgain_) return;
    const Duration sleep = *lookAgain_ - scheduler.now();
    if (sleep <= Duration(0)) return wake();
    timer_ = scheduler.after(sleep, [this] { armEngineTimer(); });
  }

  kube::ApiServer& server_;
  Reader reader_;
  kube::EventRecorder events_;
  Context context_;
  std::optional<Autoscaler> autoscaler_;
  WorkerConnector* connector_ = nullptr;
  std::optional<QueueRoutes> routes_;
  Instant deadline_ = Instant::max();
  bool elected_ = false;
  int unread_ = 0;
  bool awake_ = false;
  bool draining_ = false;
  std::optional<Time> lookAgain_;
  net::Handle next_;
  net::Handle timer_;
};

ControlPlane::ControlPlane(net::Scheduler& scheduler, kube::ApiServer& server, api::Config config)
    : impl_(std::make_unique<Impl>(scheduler, server, std::move(config))) {}

ControlPlane::~ControlPlane() = default;

void ControlPlane::setClusterApiServer(kube::ApiServer& server) {
  impl_->clusterApi = &server;
}

void ControlPlane::enableAudit(prom::Client* prometheus) {
  impl_->audits = true;
  impl_->auditSource = prometheus;
}

void ControlPlane::enableUsage(prom::Client* prometheus) {
  impl_->enableUsage(prometheus);
}

void ControlPlane::enableMultiKueue(WorkerConnector& connector) {
  impl_->enableMultiKueue(connector);
}

const Published<DispatchingQueues>& ControlPlane::dispatchingQueues() const {
  return impl_->dispatching;
}

const Accountant* ControlPlane::accountant() const {
  return impl_->accountant.get();
}

std::shared_ptr<const AuditFigures> ControlPlane::auditFigures() const {
  return leading() && impl_->leader->auditor ? impl_->leader->auditor->figures() : nullptr;
}

std::shared_ptr<const AutoscalerFigures> ControlPlane::autoscalerFigures() const {
  return impl_->autoscalerFigures();
}

void ControlPlane::leaveOutAutoscaler() {
  impl_->scales = false;
}

void ControlPlane::start() {
  impl_->start();
}

bool ControlPlane::synced() const {
  bool all = true;
  Cluster::forEachCache(cluster(), [&](const auto& cache) { all = all && cache.synced(); });
  return all;
}

void ControlPlane::lead() {
  impl_->lead();
}

void ControlPlane::mirror() {
  impl_->mirror();
}

bool ControlPlane::leading() const {
  return impl_->leader != nullptr;
}

void ControlPlane::setWriteDeadline(Instant deadline) {
  impl_->setWriteDeadline(deadline);
}

void ControlPlane::drain(std::function<void()> done) {
  impl_->drain(std::move(done));
}

const Lineage& ControlPlane::lineage() const {
  return impl_->cluster.lineage;
}

const Published<DefaultQueueNamespaces>& ControlPlane::defaultQueueNamespaces() const {
  return impl_->defaults;
}

void ControlPlane::onDefaultQueueNamespaces(
    std::function<void(const DefaultQueueNamespaces&)> listener) {
  impl_->defaultsListeners.push_back(std::move(listener));
}

void ControlPlane::setObserver(Observer& observer) {
  impl_->observer = &observer;
}

const engine::Engine& ControlPlane::engine() const {
  return impl_->engine;
}

engine::Engine ControlPlane::engineCopy() {
  return leading() ? impl_->engine : impl_->engineAsStored();
}

const Cluster& ControlPlane::cluster() const {
  return impl_->cluster;
}

Cluster& ControlPlane::cluster() {
  return impl_->cluster;
}

const kube::Writer& ControlPlane::writer() const {
  return impl_->writer;
}

}  // namespace muster::controllers
