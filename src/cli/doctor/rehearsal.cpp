#include <fmt/format.h>

#include <set>

#include "api/codec.h"
#include "api/well_known.h"
#include "cli/doctor/checks.h"
#include "cli/onlooker.h"
#include "controllers/cluster.h"
#include "lifecycle/state.h"

namespace muster::cli::doctor {
namespace {

// Picks out of a leader's writes those that end a running job.
class StopFinder {
 public:
  explicit StopFinder(const controllers::Cluster& cluster) : cluster_(cluster) {}

  void note(const kube::Request& write) {
    if (write.resource == api::kEvents) return;
    if (!written_.insert(write.resource.kind + " " + write.key.text()).second) return;
    if (write.resource == api::kWorkloads) return noteWorkload(write);
    if (write.resource == api::kPods) return notePod(write);
    for (const auto& kind : cluster_.jobKinds) {
      const auto job =
          kind->adapter.resource() == write.resource ? kind->cache.find(write.key) : nullptr;
      if (!job || job->suspended || job->ending) continue;
      const auto workload = cluster_.workloadOf(*job);
      // Whoever runs the queues now is stopping it already.
      if (workload && lifecycle::isEvicted(workload->status)) continue;
      stops[lifecycle::whyStopped(workload.get())].push_back(write.resource.kind + " " +
                                                             write.key.text());
    }
  }

  std::size_t objectsWritten() const { return written_.size(); }

  Groups stops;

 private:
  void noteWorkload(const kube::Request& write) {
    const auto stored = cluster_.workloads.find(write.key);
    if (!stored || !lifecycle::mayRun(*stored)) return;
    const api::OwnerReference* owner = stored->metadata.controller();
    const std::string name = owner == nullptr
                                 ? "Workload " + write.key.text()
                                 : owner->kind + " " + Key{write.key.ns, owner->name}.text();
    if (write.verb == kube::Verb::Delete) {
      return stops["Its Workload does not match it, and would be made anew"].push_back(name);
    }
    const auto body = parseJson(write.body);
    if (!body) return;
    const api::WorkloadStatus status = api::read<api::Workload>(*body).status;
    for (const char* type : {api::conditions::kEvicted, api::conditions::kDeactivationTarget}) {
      if (const api::Condition* why = lifecycle::trueCondition(status, type)) {
        return stops[why->message].push_back(name);
      }
    }
  }

  void notePod(const kube::Request& write) {
    const auto pod = cluster_.gated ? cluster_.gated->members.find(write.key) : nullptr;
    if (!pod || pod->gated || !pod->active()) return;
    if (write.verb != kube::Verb::Delete && write.subresource != "status") return;
    stops["No admitted Workload has room for it"].push_back("Pod " + write.key.text());
  }

  const controllers::Cluster& cluster_;
  std::set<std::string> written_;
};

}  // namespace

void rehearse(Visit& visit, const api::Config& config) {
  Onlooker onlooker(visit.session.access(), config);
  StopFinder finder(onlooker.plane.cluster());
  onlooker.server.onWrite = [&](const kube::Request& write) { finder.note(write); };
  if (const auto read = onlooker.rehearse(); !read) {
    return visit.broken("Running jobs", read.error().message,
                        "look while Kueue runs, in a version that serves v1beta2, and with the "
                        "right to list these in every namespace");
  }
  // On a busy cluster the writes never end.
  constexpr int kMostRounds = 20;
  std::size_t written = 0;
  int rounds = 0;
  do {
    written = finder.objectsWritten();
    onlooker.runFor(std::chrono::seconds(1));
  } while (written != finder.objectsWritten() && ++rounds < kMostRounds);

  checkSupport(visit, config, onlooker.plane);
  if (finder.stops.empty()) return visit.ok("Running jobs", "this configuration would stop none");
  for (const auto& [why, names] : finder.stops) {
    visit.broken("Running jobs", fmt::format("would stop {}: {}", listOf(names), why),
                 "change the configuration, let them finish, or bring them under quota first with "
                 "`muster adopt`");
  }
}

}  // namespace muster::cli::doctor
