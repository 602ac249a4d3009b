#include "simulate/casting.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "api/well_known.h"
#include "base/scan.h"
#include "engine/requests.h"
#include "gpu/accelerators.h"
#include "lifecycle/state.h"

namespace muster::simulate {
namespace {

// The name of a ClusterQueue stands for one of its LocalQueues.
Result<Key> localQueueFor(const Setup& setup, const Request& request) {
  std::vector<const api::LocalQueue*> named;
  std::vector<const api::LocalQueue*> leading;
  for (const auto& [key, queue] : setup.localQueues) {
    if (!request.ns.empty() && key.ns != request.ns) continue;
    if (request.queue.empty() || key.name == request.queue) named.push_back(&queue);
    if (queue.spec.clusterQueue == request.queue) leading.push_back(&queue);
  }
  const auto leadsElsewhere = [&](const api::LocalQueue* queue) {
    return queue->spec.clusterQueue != named.front()->spec.clusterQueue;
  };
  if (!leading.empty() && (request.ns.empty() || named.empty()))
    return leading.front()->metadata.key;
  if (!named.empty() && std::ranges::none_of(named, leadsElsewhere))
    return named.front()->metadata.key;
  if (!named.empty() && request.queue.empty())
    return Error{"it names no queue, and there are several"};
  if (!named.empty()) {
    return Error{fmt::format("several namespaces have a LocalQueue {}; add the column namespace",
                             quoteExcerpt(request.queue))};
  }
  return Error{fmt::format("there is no queue {}{}", quoteExcerpt(request.queue),
                           request.ns.empty() ? "" : " in namespace " + quoteExcerpt(request.ns))};
}

Result<> setPriority(const Setup& setup, const std::string& text, api::WorkloadSpec& spec) {
  std::int32_t value = 0;
  if (const auto known = setup.priorities.find(text); known != setup.priorities.end()) {
    spec.priorityClassRef = api::PriorityClassRef::forWorkloads(text);
    value = known->second;
  } else if (const char* end = text.data() + text.size();
             std::from_chars(text.data(), end, value).ptr != end) {
    return Error{"there is no WorkloadPriorityClass " + quoteExcerpt(text)};
  }
  spec.priority = value;
  return {};
}

api::PodSet podSetOf(const Request& request, const std::string& gpuResource) {
  // A trace says nothing of taints, and its jobs were meant to run.
  api::PodShape pod{.containers = {{}}, .tolerations = {{.op = "Exists"}}};
  ResourceList& requests = pod.containers.front().resources.requests;
  if (request.gpus > 0) requests[gpuResource] = Quantity::whole(request.gpus);
  if (request.cpu.sign() > 0) requests["cpu"] = request.cpu;
  if (request.memory.sign() > 0) requests["memory"] = request.memory;
  api::PodSet podSet{.podTemplate = {std::make_shared<const api::PodShape>(std::move(pod))},
                     .count = request.pods};
  if (!request.topology.empty()) podSet.topologyRequest.emplace().required = request.topology;
  return podSet;
}

void resume(const api::Workload& workload, const api::Config& config,
            engine::WorkloadEntry& entry) {
  const api::WorkloadStatus& status = workload.status;
  entry.queuedAt = lifecycle::queuedAt(workload, config);
  entry.pastExecutionTimeSeconds = status.accumulatedPastExecutionTimeSeconds.value_or(0);
  if (!lifecycle::isReserved(status)) return;
  const auto* admitted = lifecycle::trueCondition(status, api::conditions::kAdmitted);
  const bool evicted = lifecycle::isEvicted(status);
  entry.reservation = {
      .admission = *status.admission,
      .reclaimablePods = status.reclaimablePods,
      .reservedAt =
          lifecycle::trueCondition(status, api::conditions::kQuotaReserved)->lastTransitionTime,
      .admittedAt =
          admitted != nullptr ? std::optional(admitted->lastTransitionTime) : std::nullopt,
      .leaving = evicted || !workload.spec.active || workload.metadata.deletionTimestamp,
      .preemptor = evicted ? lifecycle::preemptorOf(status) : Uid{}};
}

class Caster {
 public:
  Caster(const Setup& setup, const Trace& trace)
      : setup_(setup),
        trace_(trace),
        endowments_(endowmentsOf(setup)),
        accelerators_(setup.config.settings.audit.accelerators) {}

  Result<Role> cast(const Request& request) {
    if (request.stored) return castStored(*request.stored);
    auto known = localQueues_.find({request.ns, request.queue});
    if (known == localQueues_.end()) {
      const Result<Key> local = localQueueFor(setup_, request);
      if (!local) return local.error();
      known = localQueues_.emplace(Key{request.ns, request.queue}, *local).first;
    }
    api::Workload workload{.metadata = {.key = {known->second.ns, ""}},
                           .spec = {.queueName = known->second.name}};
    if (const auto set = setPriority(setup_, request.priority, workload.spec); !set)
      return set.error();
    workload.spec.podSets = {podSetOf(request, endowments_[clusterQueueOf(workload)].resource)};
    return roleOf(workload, engine::demandOf(workload, {.config = setup_.config,
                                                        .placesPods = !setup_.topologies.empty()}));
  }

 private:
  std::string clusterQueueOf(const api::Workload& workload) const {
    const auto local = setup_.localQueues.find({workload.metadata.key.ns, workload.spec.queueName});
    return local == setup_.localQueues.end() ? "" : local->second.spec.clusterQueue;
  }

  Role castStored(api::Workload workload) const {
    if (!trace_.resumes) workload.status = {};
    Role role = roleOf(workload, trace_.demandOf(setup_.config, workload));
    if (trace_.resumes) resume(workload, setup_.config, role.entry);
    if (role.entry.reservation) role.clusterQueue = role.entry.reservation->admission.clusterQueue;
    return role;
  }

  Role roleOf(const api::Workload& workload, engine::Demand demand) const {
    Role role{.entry = engine::entryOf(workload, std::move(demand)),
              .clusterQueue = clusterQueueOf(workload)};
    for (const engine::PodSetDemand& podSet : role.entry.demand.podSets) {
      double& perPod = role.gpusPerPod.emplace_back();
      for (const auto& [resource, quantity] : podSet.perPod) {
        if (accelerators_.matches(resource)) perPod += quantity.approximate();
      }
      role.gpus += perPod * podSet.count;
    }
    return role;
  }

  const Setup& setup_;
  const Trace& trace_;
  std::map<std::string, Endowment> endowments_;
  gpu::Accelerators accelerators_;
  // By the namespace and queue that a request names.
  std::map<Key, Key> localQueues_;
};

}  // namespace

Result<std::vector<Role>> castRoles(const Setup& setup, const Trace& trace) {
  Caster caster(setup, trace);
  std::vector<Role> roles;
  roles.reserve(trace.requests.size());
  for (const Request& request : trace.requests) {
    Result<Role> role = caster.cast(request);
    if (!role) {
      const auto job = std::ranges::find(trace.jobs, roles.size(), &Job::request);
      const std::uint32_t row = job == trace.jobs.end() ? 0 : job->row;
      return Error{fmt::format("{}: {}{}", trace.source,
                               row > 0 ? fmt::format("row {}: ", row) : "", role.error().message)};
    }
    roles.push_back(*std::move(role));
  }
  return roles;
}

engine::WorkloadEntry entryOf(const Trace& trace, const std::vector<Role>& roles, std::size_t job) {
  const Job& given = trace.jobs[job];
  engine::WorkloadEntry entry = roles[given.request].entry;
  entry.arrival = job;
  entry.maximumExecutionTimeSeconds = given.limit;
  if (trace.requests[given.request].stored) return entry;
  // The names in a file need not differ. These sort as its rows do, which orders equal victims.
  entry.uid.text = entry.key.name = fmt::format("{:09}", job);
  entry.queuedAt = given.submit;
  return entry;
}

double gpusHeld(const Role& role, const api::Admission& admission) {
  const std::vector<engine::PodSetDemand>& podSets = role.entry.demand.podSets;
  double gpus = 0;
  for (std::size_t i = 0; i < std::min(podSets.size(), admission.podSetAssignments.size()); ++i) {
    const std::int32_t admitted = admission.podSetAssignments[i].count.value_or(podSets[i].count);
    gpus += role.gpusPerPod[i] * std::min(admitted, podSets[i].count);
  }
  return gpus;
}

}  // namespace muster::simulate
