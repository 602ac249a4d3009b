#include <fmt/format.h>

#include <algorithm>

#include "api/kinds.h"
#include "api/review.h"
#include "api/well_known.h"
#include "cli/doctor/checks.h"
#include "cli/onlooker.h"
#include "controllers/cluster.h"
#include "engine/engine.h"
#include "install/objects.h"
#include "jobs/admission.h"
#include "jobs/registry.h"
#include "lifecycle/state.h"

namespace muster::cli::doctor {
namespace {

void findInObjects(Visit& visit, Groups& found) {
  for (const api::Kind& kind : api::kinds()) {
    const auto objects = visit.session.list({.verb = kube::Verb::List, .resource = kind.resource});
    if (!objects) return visit.skip("Support", objects.error().message);
    for (const Json& object : *objects) {
      if (at(conditionOf(object, api::conditions::kFinished), "status") == "True") continue;
      const api::Findings findings = api::validate(object, Json(), api::Change::Create);
      const std::string name = kind.resource.kind + " " + install::keyOf(object).text();
      for (const api::FieldError& field : findings.unsupported) found[field.text()].push_back(name);
      for (const api::FieldError& field : findings.errors) found[field.text()].push_back(name);
    }
  }
}

void findInQueues(const controllers::ControlPlane& plane, Groups& found) {
  plane.cluster().clusterQueues.forEach([&](const api::ClusterQueue& queue) {
    const std::string& name = queue.metadata.key.name;
    const api::Conditions own = plane.engine().clusterQueueStatus(name).conditions;
    const api::Condition* active = api::findCondition(own, api::conditions::kActive);
    if (active != nullptr && !active->isTrue() &&
        api::isConditionTrue(queue.status.conditions, api::conditions::kActive)) {
      found["it would be inactive: " + active->message].push_back("ClusterQueue " + name);
    }
  });
}

void findInJobs(const controllers::Cluster& cluster, const api::Config& config, Groups& found) {
  for (const auto& kind : cluster.jobKinds) {
    kind->cache.forEach([&](const jobs::Job& job) {
      if (job.ending || cluster.manages(job) != true) return;
      jobs::Verdict verdict;
      jobs::reviewNewJob(job, config, verdict);
      if (!job.problem.empty()) verdict.refusals.push_back(job.problem);
      const std::string name = kind->adapter.resource().kind + " " + job.metadata.key.text();
      for (const std::string& line : verdict.refusals) found[line].push_back(name);
      for (const std::string& line : verdict.warnings) found[line].push_back(name);
    });
  }
  std::vector<std::string> known = jobs::ownerKinds(config);
  if (jobs::gated::queuesPods(config)) known.emplace_back("v1/Pod");
  cluster.workloads.forEach([&](const api::Workload& workload) {
    const api::OwnerReference* owner = workload.metadata.controller();
    if (owner == nullptr || lifecycle::isFinished(workload.status)) return;
    const std::string kind = owner->apiVersion + "/" + owner->kind;
    if (std::ranges::count(known, kind) > 0) return;
    found[fmt::format("muster would not start or stop a {}, which no framework lists", kind)]
        .push_back("Workload " + workload.metadata.key.text());
  });
}

}  // namespace

void checkSupport(Visit& visit, const api::Config& config) {
  Onlooker onlooker(visit.session.access(), config);
  if (const auto read = onlooker.mirror(); !read)
    return visit.skip("Support", read.error().message);
  checkSupport(visit, config, onlooker.plane);
}

void checkSupport(Visit& visit, const api::Config& config, const controllers::ControlPlane& plane) {
  Groups found;
  for (const std::string& line : config.unsupported) found[line].emplace_back("the configuration");
  findInObjects(visit, found);
  findInQueues(plane, found);
  findInJobs(plane.cluster(), config, found);
  if (found.empty()) return visit.ok("Support", "muster supports all that is in use");
  for (const auto& [what, users] : found) {
    visit.warn("Support", fmt::format("{}: {}", listOf(users), what), "");
  }
}

}  // namespace muster::cli::doctor
