#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "controllers/published.h"
#include "gpu/health.h"
#include "kube/cache.h"
#include "kube/writer.h"
#include "prometheus/client.h"

namespace muster::controllers {

// Keeps the condition GPUHealthy on Nodes, from Prometheus and from other checkers' conditions.
class GpuHealth {
 public:
  // Gives the node of an exporter's pod, or empty.
  using NodeOfPod = std::function<std::string(const std::string&)>;

  // `prometheus` and `nodeOfPod` may be null.
  GpuHealth(net::Scheduler& scheduler, kube::ApiServer& server, prom::Client* prometheus,
            api::GpuHealthSettings settings, NodeOfPod nodeOfPod);

  // Only the leader starts it.
  void start();
  void setWriteDeadline(Instant deadline) { writer_.setDeadline(deadline); }
  // In Prometheus's text format. Safe on any thread.
  std::string exposition() const;

 private:
  struct Node {
    api::ObjectMeta metadata;
    api::Conditions conditions;
  };
  struct Report {
    bool reporting = false;
    std::vector<gpu::Fault> faults;
  };

  static Node readNode(const Json& object);
  void poll();
  // `windows` holds the XID window that each answer is for.
  void absorb(const std::vector<Duration>& windows, const std::vector<prom::Answer>& answers,
              Time askedAt);
  void finishRound();
  std::optional<api::Condition> judge(const Node& node) const;
  void reconcile(const Node& node);

  net::Scheduler& scheduler_;
  prom::Client* prometheus_;
  api::GpuHealthSettings settings_;
  NodeOfPod nodeOfPod_;
  kube::Cache<Node> nodes_;
  kube::Writer writer_;
  // By node. Absent until Prometheus has answered, or has failed often enough.
  std::optional<std::map<std::string, Report>> reports_;
  int failures_ = 0;
  Published<std::map<std::string, bool>> healthy_;
  net::Handle next_;
};

}  // namespace muster::controllers
