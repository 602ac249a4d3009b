#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/codec.h"
#include "api/well_known.h"
#include "cli/adopt/plan.h"
#include "controllers/jobs/workload_creator.h"
#include "controllers/workloads/demand.h"
#include "engine/requests.h"
#include "jobs/template_json.h"

namespace muster::cli::adopt {
namespace {

using NodeLabels = std::map<std::string, StringMap, std::less<>>;

JsonArray templatesOf(const Candidate& candidate) {
  if (candidate.job.adapter != nullptr) return candidate.job.adapter->templates(candidate.object);
  Json podTemplate;
  ensure(podTemplate, "spec") = at(candidate.object, "spec");
  JsonArray templates;
  templates.push_back(jobs::workloadTemplate(podTemplate));
  return templates;
}

// The engine would pick the flavors that suit the queue. These pods have their nodes already.
class Charger {
 public:
  Charger(const controllers::ControlPlane& plane, const api::Config& config, NodeLabels nodes,
          bool overQuota)
      : cluster_(plane.cluster()),
        config_(config),
        ledger_(plane.engine()),
        nodes_(std::move(nodes)),
        overQuota_(overQuota) {}

  Result<> charge(Candidate& candidate) {
    const auto queue = queueOf(candidate.job.metadata);
    if (!queue) return queue.error();
    const auto priority = controllers::priorityOf(candidate.job, cluster_);
    if (!priority) return priority.error();
    candidate.workload = jobs::newWorkload(candidate.kind, candidate.job, templatesOf(candidate),
                                           *priority, config_);
    const auto workload = api::read<api::Workload>(candidate.workload);
    // An interrupted adoption may have left it charged.
    ledger_.removeWorkload(workload.metadata.key);
    engine::Demand demand = controllers::demandIn(cluster_, config_, workload);
    if (!demand.problem.empty()) return Error{demand.problem};

    const api::ClusterQueueSpec& spec = (*queue)->spec;
    candidate.admission.clusterQueue = (*queue)->metadata.key.name;
    for (const api::PodSetRequest& request : engine::resourceRequests(demand)) {
      const auto podSet =
          std::ranges::find(demand.podSets, request.name, &engine::PodSetDemand::name);
      if (auto assigned = assign(candidate, spec, *podSet, request.resources); !assigned) {
        return assigned;
      }
    }
    candidate.overQuota = ledger_.wouldOvercommit(candidate.admission);
    if (candidate.overQuota && !overQuota_) {
      return Error{"it does not fit the quota; --over-quota charges it all the same"};
    }
    for (const api::AdmissionCheckRule& rule : spec.admissionChecksStrategy.admissionChecks) {
      candidate.checks.push_back(rule.name);
    }
    ledger_.setWorkload({.key = workload.metadata.key,
                         .uid = candidate.job.metadata.uid,
                         .localQueue = workload.spec.queueName,
                         .demand = std::move(demand),
                         .reservation = engine::Reservation{candidate.admission}});
    return {};
  }

 private:
  Result<std::shared_ptr<const api::ClusterQueue>> queueOf(const api::ObjectMeta& job) const {
    const Key key{job.key.ns, std::string(lookup(job.labels, api::labels::kQueueName))};
    const auto local = cluster_.localQueues.find(key);
    if (!local) return Error{"there is no LocalQueue " + key.text() + "; name one with --queue"};
    const std::string& name = local->spec.clusterQueue;
    auto queue = cluster_.clusterQueues.find({"", name});
    if (!queue || !api::isConditionTrue(local->status.conditions, api::conditions::kActive)) {
      return Error{"the LocalQueue " + key.text() + " is not active"};
    }
    const auto& selector = queue->spec.namespaceSelector;
    if (!selector || !selector->matches(cluster_.namespaces.find({"", key.ns})->metadata.labels)) {
      return Error{"the ClusterQueue " + name + " does not take this namespace"};
    }
    return queue;
  }

  Result<> assign(Candidate& candidate, const api::ClusterQueueSpec& queue,
                  const engine::PodSetDemand& podSet, ResourceList wanted) const {
    api::PodSetAssignment& assignment = candidate.admission.podSetAssignments.emplace_back(
        api::PodSetAssignment{.name = podSet.name, .count = podSet.count});
    for (const api::ResourceGroup& group : queue.resourceGroups) {
      std::vector<std::string> resources;
      for (const std::string& resource : group.coveredResources) {
        if (resource == "pods") wanted[resource] = Quantity::whole(podSet.count);
        if (!wanted.contains(resource)) continue;
        assignment.resourceUsage[resource] = wanted[resource];
        wanted.erase(resource);
        resources.push_back(resource);
      }
      if (resources.empty()) continue;
      const std::vector<std::string> flavors = flavorsOfItsNodes(candidate, podSet, group);
      if (flavors.empty()) {
        return Error{fmt::format("no flavor for {} covers all the nodes of pod set {}",
                                 resources.front(), podSet.name)};
      }
      const auto take = [&](const std::string& flavor) {
        for (const std::string& resource : resources) assignment.flavors[resource] = flavor;
        return !ledger_.wouldOvercommit(candidate.admission);
      };
      if (std::ranges::none_of(flavors, take)) take(flavors.front());
    }
    if (config_.resources.quotaCheckStrategy == api::QuotaCheckStrategy::IgnoreUndeclared)
      return {};
    for (const auto& [resource, amount] : wanted) {
      if (amount.sign() > 0) return Error{"the ClusterQueue has no quota for " + resource};
    }
    return {};
  }

  std::vector<std::string> flavorsOfItsNodes(const Candidate& candidate,
                                             const engine::PodSetDemand& podSet,
                                             const api::ResourceGroup& group) const {
    const std::set<std::string> nodes = nodesOf(candidate, podSet);
    std::vector<std::string> names;
    for (const api::FlavorQuotas& listed : group.flavors) {
      const auto flavor = cluster_.flavors.find({"", listed.name});
      if (!flavor) continue;
      const LabelSelector selector{flavor->spec.nodeLabels};
      const bool covers = std::ranges::all_of(nodes, [&](const std::string& node) {
        const auto found = nodes_.find(node);
        return found == nodes_.end() || selector.matches(found->second);
      });
      // With no pod on a node, only the pod set's own selector says where it will run.
      if (nodes.empty() ? selector.matches(podSet.shape->nodeSelector) : covers) {
        names.push_back(listed.name);
      }
    }
    return names;
  }

  // Nothing on such a pod names its pod set, so it goes by its selector and limits.
  static std::set<std::string> nodesOf(const Candidate& candidate,
                                       const engine::PodSetDemand& podSet) {
    std::set<std::string> all;
    std::set<std::string> alike;
    for (const Json& pod : candidate.pods) {
      const std::string node(asText(at(pod, "spec", "nodeName")));
      if (node.empty()) continue;
      all.insert(node);
      std::string ignored;
      const auto shape = api::readPodTemplate(pod, ignored).shape;
      if (shape->nodeSelector == podSet.shape->nodeSelector && !podSet.shape->containers.empty() &&
          shape->containers.front().resources.limits ==
              podSet.shape->containers.front().resources.limits) {
        alike.insert(node);
      }
    }
    return candidate.job.podSets.size() == 1 || alike.empty() ? all : alike;
  }

  const controllers::Cluster& cluster_;
  const api::Config& config_;
  engine::Engine ledger_;
  NodeLabels nodes_;
  bool overQuota_;
};

}  // namespace

Result<> planAdmissions(install::Installer& installer, const controllers::ControlPlane& plane,
                        const api::Config& config, bool overQuota,
                        std::vector<Candidate>& candidates) {
  const auto nodes = installer.list(api::kNodes);
  if (!nodes) return nodes.error();
  NodeLabels labels;
  for (const Json& node : *nodes) {
    api::ObjectMeta meta = api::readMetadata(node);
    labels[meta.key.name] = std::move(meta.labels);
  }
  Charger charger(plane, config, std::move(labels), overQuota);
  for (Candidate& candidate : candidates) {
    if (!candidate.obstacle.empty()) continue;
    if (const auto charged = charger.charge(candidate); !charged) {
      candidate.obstacle = charged.error().message;
    }
  }
  return {};
}

}  // namespace muster::cli::adopt
