#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "endpoints/metrics_api/calls.h"
#include "endpoints/metrics_api/request.h"
#include "kube/cache.h"

namespace muster::endpoints::hpa {

inline const api::Resource kServiceKind{"", "v1", "Service", "services", true};

// What the metrics APIs need of a pod, a Service or a node.
struct Object {
  Key key;
  StringMap labels;
  Time created;
  // Of a Service.
  StringMap selector;
  // The rest is of a pod.
  std::string node;
  std::string job;
  bool ended = false;
  // It belongs to a DaemonSet and asks for no device, as an exporter does.
  bool isAgent = false;
};

// Finds the objects that a request is about.
class Objects {
 public:
  using Pointer = std::shared_ptr<const Object>;
  using Names = std::vector<std::string>;

  Objects(net::Scheduler& scheduler, kube::ApiServer& server);

  void start();
  bool synced() const { return pods_.synced() && services_.synced() && nodes_.synced(); }

  // Pods, Services and nodes are cached. Other kinds are listed, and only then is `done` called
  // later. A request for one object gets its name, whether it exists or not.
  void select(const api::Resource& kind, const Request& request,
              std::function<void(Result<Names>)> done);
  // For one of the cached kinds, in key order.
  std::vector<Pointer> cached(const api::Resource& kind, const Request& request) const;

  // Of a Job or a Service.
  Names podsOf(const api::Resource& kind, const Key& key) const;
  // False for a pod that is known to hold no device now.
  bool mayHoldDevices(const Key& pod) const;
  // The node of an agent with this name, or empty.
  std::string nodeOfAgent(const std::string& name) const;

 private:
  const kube::Cache<Object>* cacheOf(const api::Resource& kind) const;
  std::vector<Pointer> candidates(const std::string& ns, const LabelSelector& selector) const;

  kube::ApiServer& server_;
  kube::Cache<Object> pods_;
  kube::Cache<Object> services_;
  kube::Cache<Object> nodes_;
  kube::IndexId podsByJob_;
  kube::IndexId podsByLabel_;
  kube::IndexId agentsByName_;
  Calls calls_;
};

}  // namespace muster::endpoints::hpa
