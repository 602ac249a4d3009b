#include "controllers/metrics/gauges.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "lifecycle/state.h"
#include "net/file.h"
#include "net/http.h"

namespace muster::controllers {
namespace {

void addWriterGauges(const kube::WriterStats& writer, Gauges& gauges) {
  constexpr std::array<const char*, kube::kWriteClasses> kClasses{"decision", "create", "reason",
                                                                  "queue_status", "event"};
  for (std::size_t rank = 0; rank < kClasses.size(); ++rank) {
    const kube::WriterStats::PerClass& counts = writer.classes[rank];
    for (const auto& [outcome, count] :
         {std::pair("done", counts.done), std::pair("refused", counts.refused),
          std::pair("unknown", counts.unknown)}) {
      gauges.set("muster_writes_total", "Writes to the API server, by how they ended.",
                 {{"class", kClasses[rank]}, {"outcome", outcome}}, count);
    }
    gauges.set("muster_writes_queued", "Writes that wait for their turn.",
               {{"class", kClasses[rank]}}, counts.queued);
  }
  gauges.set("muster_writes_in_flight", "Writes that wait for an answer.", {}, writer.inFlight);
  gauges.set("muster_writes_allowed_in_flight", "Falls while the API server is slow or sheds load.",
             {}, writer.allowedInFlight);
  gauges.set("muster_write_conflicts_total", "Writes refused with 409.", {}, writer.conflicts);
  gauges.set("muster_writes_throttled_total", "Writes answered with 429.", {}, writer.throttled);
  gauges.set("muster_writes_replaced_total", "Queued writes that a newer intent replaced.", {},
             writer.replaced);
  gauges.set("muster_events_dropped_total", "Events dropped because too many were queued.", {},
             writer.droppedEvents);
}

void addWatchGauges(const MetricsSnapshot::Watch& watch, Gauges& gauges) {
  const Gauges::Labels labels{{"resource", watch.resource}};
  gauges.set("muster_cache_objects", "Objects in the cache.", labels, watch.objects);
  gauges.set("muster_cache_synced", "1 once the kind has been listed.", labels, watch.synced);
  gauges.set("muster_watch_healthy", "1 while changes can arrive.", labels, watch.healthy);
  gauges.set("muster_watch_events_total", "Changes received.", labels, watch.stats.events);
  gauges.set("muster_watch_restarts_total", "Watches that ended.", labels,
             watch.stats.watchRestarts);
  gauges.set("muster_watch_relists_total", "Lists after the first.", labels, watch.stats.relists);
  gauges.set("muster_watch_failures_total", "Lists and watches that failed.", labels,
             watch.stats.failures);
}

void addWorkloadTroubles(const std::vector<WorkloadPtr>& workloads, Gauges& gauges) {
  gauges.set(
      "muster_unreadable_workloads", "Stored Workloads that muster cannot read in full.", {},
      std::ranges::count_if(workloads, [](const auto& each) { return !each->problem.empty(); }));
  gauges.set("muster_evicted_holding_workloads", "Evicted Workloads that still hold quota.", {},
             std::ranges::count_if(workloads, [](const WorkloadPtr& each) {
               return lifecycle::isEvicted(each->status) && lifecycle::isReserved(each->status) &&
                      !lifecycle::isFinished(each->status);
             }));
}

void addProcessGauges(Gauges& gauges) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  gauges.set("process_cpu_seconds_total", "User and system CPU time.", {},
             seconds(usage.ru_utime) + seconds(usage.ru_stime));
  const auto memory = net::readFile("/proc/self/statm");
  if (!memory) return;
  const auto pages = net::splitOn(' ', *memory);
  if (pages.size() < 2) return;
  gauges.set("process_resident_memory_bytes", "Resident memory.", {},
             std::strtol(std::string(pages[1]).c_str(), nullptr, 10) * sysconf(_SC_PAGESIZE));
}

}  // namespace

void Gauges::add(const std::string& name, const char* help, Labels labels, double value) {
  using prometheus::MetricType;
  prometheus::MetricFamily& family = families_[name];
  if (family.name.empty()) {
    family = {name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge};
  }
  family.metric.push_back({std::move(labels), {value}, {value}});
}

void Gauges::moveInto(std::vector<prometheus::MetricFamily>& families) {
  for (auto& [name, family] : std::exchange(families_, {})) families.push_back(std::move(family));
}

void addOwnGauges(const MetricsSnapshot& snapshot, const Metrics::Responses& responses,
                  Gauges& gauges) {
  gauges.set("muster_leader", "1 on the replica that decides.", {}, snapshot.leading);
  gauges.set("muster_paused", "1 while `muster pause on` halts its decisions.", {},
             snapshot.paused);
  gauges.set("muster_unsupported_settings", "Configured fields and gates that have no effect.", {},
             snapshot.unsupportedSettings);
  for (const auto& [code, count] : responses) {
    gauges.set("muster_api_requests_total", "Requests for metrics and visibility, by status.",
               {{"code", std::to_string(code)}}, count);
  }
  for (const MetricsSnapshot::Watch& watch : snapshot.watches) addWatchGauges(watch, gauges);
  addWriterGauges(snapshot.writer, gauges);
  if (snapshot.leading) addWorkloadTroubles(snapshot.workloads, gauges);
  addProcessGauges(gauges);
}

}  // namespace muster::controllers
