#pragma once

#include <functional>
#include <memory>

#include "api/config.h"
#include "controllers/published.h"
#include "kube/api_server.h"
#include "net/scheduler.h"

namespace muster::engine {
class Engine;
}

namespace muster::kube {
class Writer;
}

namespace muster::prom {
class Client;
}

namespace muster::controllers {

class Accountant;
class Lineage;
class Observer;
class WorkerConnector;
struct AuditFigures;
struct AutoscalerFigures;
struct Cluster;

// The caches, reconcilers, engine and writer of one replica, all on the scheduler's thread.
// Destroying it cancels everything that it has in flight.
class ControlPlane {
 public:
  ControlPlane(net::Scheduler& scheduler, kube::ApiServer& server, api::Config config);
  ~ControlPlane();

  // The cluster that holds the Cluster API objects, if that is another. It must outlive this.
  void setClusterApiServer(kube::ApiServer& server);
  // Has the leader audit and reclaim. `prometheus` may be null, and must outlive this.
  void enableAudit(prom::Client* prometheus);
  // Has the leader record GPU-hours and enforce budgets, under the same terms. Call it before
  // start().
  void enableUsage(prom::Client* prometheus);
  // Has the leader send jobs to other clusters, if the feature gate allows. `connector` must
  // outlive this. Call it before start().
  void enableMultiKueue(WorkerConnector& connector);
  // The leader runs no autoscaler, though its admission checks still count on one.
  void leaveOutAutoscaler();
  // Fills the caches and keeps them warm. A standby does no more than this.
  void start();
  bool synced() const;
  // Reads the current state of every kind, then starts to decide and write. There is no way back.
  void lead();
  // Like lead(), but it only keeps the engine equal to what is stored, and never decides or writes.
  void mirror();
  // Whether lead() has finished reading.
  bool leading() const;
  // No write leaves at or after this moment. There is no deadline until one is set.
  void setWriteDeadline(Instant deadline);
  // Stops deciding, and calls back once no write is in flight.
  void drain(std::function<void()> done);

  // Other threads may use these three. The namespaces are published once the LocalQueues have been
  // listed.
  const Lineage& lineage() const;
  const Published<DefaultQueueNamespaces>& defaultQueueNamespaces() const;
  const Published<DispatchingQueues>& dispatchingQueues() const;
  // Called after each publication of the namespaces.
  void onDefaultQueueNamespaces(std::function<void(const DefaultQueueNamespaces&)> listener);

  // It must live for as long as the scheduler runs.
  void setObserver(Observer& observer);
  // Empty until it leads.
  const engine::Engine& engine() const;
  // A copy of it. A standby, which runs none, makes one from what is stored; it must be synced.
  engine::Engine engineCopy();
  // The caches, declared in controllers/cluster.h.
  const Cluster& cluster() const;
  Cluster& cluster();
  const kube::Writer& writer() const;
  // Null unless usage is enabled and `usage.interval` is set.
  const Accountant* accountant() const;
  // Null unless it leads and audits.
  std::shared_ptr<const AuditFigures> auditFigures() const;
  // Null unless it leads and the autoscaler is on.
  std::shared_ptr<const AutoscalerFigures> autoscalerFigures() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::controllers
