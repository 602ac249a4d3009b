#include "controllers/autoscaler/figures.h"

#include "controllers/metrics/gauges.h"

namespace muster::controllers {

void addAutoscalerGauges(const AutoscalerFigures& figures, Gauges& gauges) {
  const auto set = [&gauges](const std::string& name, const char* help, Gauges::Labels labels,
                             auto value) {
    gauges.set("muster_autoscaler_" + name, help, std::move(labels), value);
  };
  const auto seconds = [](Duration span) { return std::chrono::duration<double>(span).count(); };
  const capacity::autoscale::Figures& standing = figures.standing;
  for (const auto& [name, counts] : standing.classes) {
    constexpr const char* kOpen = "ProvisioningRequests that have neither failed nor expired.";
    set("requests", kOpen, {{"class", name}, {"state", "waiting"}}, counts.waiting);
    set("requests", kOpen, {{"class", name}, {"state", "provisioned"}}, counts.provisioned);
    set("longest_wait_seconds", "The age of the oldest request that waits.", {{"class", name}},
        seconds(figures.now - counts.oldestWaiting.value_or(figures.now)));
  }
  constexpr const char* kPlaceholders = "Placeholder pods.";
  set("placeholders", kPlaceholders, {{"state", "running"}}, standing.placeholdersRunning);
  set("placeholders", kPlaceholders, {{"state", "waiting"}},
      standing.placeholders - standing.placeholdersRunning);
  for (const auto& group : standing.groups) {
    const Gauges::Labels labels{{"group", group.name}};
    set("group_replicas", "The machines that a group has been asked for.", labels, group.replicas);
    set("group_max_replicas", "The most that it may be asked for.", labels, group.maxSize);
    set("group_backed_off", "1 while it does not grow after failures.", labels, group.backedOff);
  }
  for (const auto& [labels, count] : figures.events) {
    set("events_total", "What the autoscaler has done, by the reason of its event.",
        {{"kind", labels.first}, {"reason", labels.second}}, count);
  }
  set("fresh", "1 while the autoscaler can watch all that it needs.", {}, figures.fresh);
  set("steps_total", "Times that it has planned.", {}, figures.steps);
  set("step_seconds_total", "The time that this took.", {}, seconds(figures.stepTime));
}

}  // namespace muster::controllers
