#pragma once

#include "controllers/multikueue/kubeconfig_source.h"
#include "controllers/multikueue/worker_view.h"

namespace muster::controllers {

// The connection to one MultiKueueCluster. A watch can hang for minutes without a word, so it asks
// the worker a small question again and again.
class Worker {
 public:
  // All of it outlives the worker.
  struct Surround {
    net::Scheduler& scheduler;
    const api::Config& config;
    kube::ApiServer& home;
    WorkerConnector& connector;
    WorkQueue& workloads;
    Instant writeDeadline = Instant::max();
    // Hears that a worker's condition has changed.
    std::function<void()> changed;
  };

  Worker(const Surround& around, const api::MultiKueueCluster& cluster);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  const api::ClusterSource& source() const { return source_.source(); }
  // Its condition Active. Absent until an attempt to connect has ended.
  const std::optional<api::Condition>& condition() const { return condition_; }
  multikueue::Sight sightOf(const Key& workload, const api::Resource* kind) const;
  // Null unless it is connected.
  WorkerView* view() const { return isConnected() ? view_.get() : nullptr; }
  void noteWriteDeadline();

 private:
  bool isConnected() const { return condition_ && condition_->isTrue(); }
  void checkAfter(Duration delay);
  void check();
  // Returns whether there is a server to ask.
  bool loadKubeconfig();
  void onAnswer(const kube::Reply& reply);
  void assessView();
  void disconnect();
  void fail(const char* reason, const std::string& message);

  const Surround& around_;
  const std::string name_;
  // When a former leader lost it, if it has not been connected since.
  std::optional<Time> lostEarlier_;
  std::optional<api::Condition> condition_;
  std::string kubeconfig_;
  std::unique_ptr<kube::ApiServer> server_;
  std::unique_ptr<WorkerView> view_;
  bool asking_ = false;
  int failures_ = 0;
  int failureCode_ = 0;
  net::Handle question_;
  net::Handle timer_;
  KubeconfigSource source_;
};

}  // namespace muster::controllers
