#include "sandbox/pod_life.h"

#include <algorithm>
#include <string>

#include "sandbox/pod_script.h"

namespace muster::sandbox {
namespace {

constexpr std::chrono::seconds kRestartDelay(10);
constexpr int kEndedBySigterm = 143;
constexpr int kEndedBySigkill = 137;

// All of a pod's containers are in the same state.
struct Containers {
  std::string phase = "Running";
  // Why they wait. Empty while they run and once they have ended.
  std::string waiting;
  std::string message;
  bool ready = false;
  int exitCode = 0;
  std::int64_t restarts = 0;
  std::optional<Time> until;
};

bool isTerminal(std::string_view phase) {
  return phase == "Succeeded" || phase == "Failed";
}

Containers endedWith(int exitCode) {
  return {.phase = exitCode == 0 ? "Succeeded" : "Failed", .exitCode = exitCode};
}

Containers playScript(const PodScript& script, std::string_view policy, Time started, Time now) {
  if (!script.runTime) return {.ready = script.ready};
  const Duration elapsed = std::max(now - started, Duration(0));
  const bool restarts = policy == "Always" || (policy == "OnFailure" && script.exitCode != 0);
  if (!restarts && elapsed >= *script.runTime) return endedWith(script.exitCode);

  const Duration period = *script.runTime + kRestartDelay;
  const std::int64_t round = elapsed / period;
  const Time began = started + round * period;
  if (elapsed % period < *script.runTime) {
    return {.ready = script.ready, .restarts = round, .until = began + *script.runTime};
  }
  return {.waiting = "CrashLoopBackOff", .restarts = round, .until = began + period};
}

Containers containersAt(const Json& pod, Time started, Time now) {
  const auto script = readScript(pod);
  Containers containers{.phase = "Pending", .waiting = "CreateContainerConfigError"};
  if (script) {
    containers = playScript(*script, asText(at(pod, "spec", "restartPolicy")), started, now);
  } else {
    containers.message = script.error().message;
  }
  const auto killed = parseTime(asText(at(pod, "metadata", "deletionTimestamp")));
  if (!killed || isTerminal(containers.phase)) return containers;

  const std::chrono::seconds grace(
      asInteger(at(pod, "metadata", "deletionGracePeriodSeconds")).value_or(0));
  const Duration needed = script ? script->terminationTime : Duration(0);
  const Time stopped = std::min(*killed - grace + needed, *killed);
  if (now >= stopped) return endedWith(needed > grace ? kEndedBySigkill : kEndedBySigterm);
  containers.until = std::min(containers.until.value_or(stopped), stopped);
  return containers;
}

JsonObject containerState(const Containers& containers, Time started, Time now) {
  JsonObject state;
  if (isTerminal(containers.phase)) {
    state["terminated"] = JsonObject{{"exitCode", containers.exitCode},
                                     {"reason", containers.exitCode == 0 ? "Completed" : "Error"},
                                     {"startedAt", formatTime(started)},
                                     {"finishedAt", formatTime(now)}};
  } else if (containers.waiting.empty()) {
    state["running"] = JsonObject{{"startedAt", formatTime(started)}};
  } else {
    state["waiting"] = JsonObject{{"reason", containers.waiting}, {"message", containers.message}};
  }
  return state;
}

JsonObject containerStatus(const Json& spec, const Containers& containers, Time started, Time now) {
  JsonObject state = containerState(containers, started, now);
  const bool running = state.contains("running");
  return {{"name", at(spec, "name")},
          {"image", at(spec, "image")},
          {"imageID", ""},
          {"ready", containers.ready},
          {"started", running},
          {"restartCount", containers.restarts},
          {"state", std::move(state)}};
}

// Keeps the conditions that others own, and the time of each that does not change.
JsonArray podConditions(const Json& pod, const Containers& containers, Time now) {
  JsonArray conditions = items(at(pod, "status", "conditions"));
  const auto set = [&](std::string_view type, bool value) {
    const std::string_view status = value ? "True" : "False";
    auto* found = std::ranges::find(conditions, type,
                                    [](const Json& each) { return asText(at(each, "type")); });
    if (found == conditions.end()) found = &conditions.emplace_back(nullptr);
    if (asText(at(*found, "status")) == status) return;
    *found =
        JsonObject{{"type", type}, {"status", status}, {"lastTransitionTime", formatTime(now)}};
  };
  set("PodScheduled", true);
  set("Initialized", true);
  set("ContainersReady", containers.ready);
  set("Ready", containers.ready);
  return conditions;
}

JsonObject podStatus(const Json& pod, const Containers& containers, Time started, Time now) {
  JsonArray main;
  for (const Json& spec : items(at(pod, "spec", "containers"))) {
    main.emplace_back(containerStatus(spec, containers, started, now));
  }
  JsonArray init;
  for (const Json& spec : items(at(pod, "spec", "initContainers"))) {
    const bool runsOn = at(spec, "restartPolicy") == "Always" && !isTerminal(containers.phase);
    const Containers state = runsOn ? Containers{.ready = true} : endedWith(0);
    init.emplace_back(containerStatus(spec, state, started, started));
  }
  return {{"phase", containers.phase},
          {"startTime", formatTime(started)},
          {"conditions", podConditions(pod, containers, now)},
          {"containerStatuses", std::move(main)},
          {"initContainerStatuses", std::move(init)}};
}

bool isReported(const Json& status, const Containers& containers) {
  const JsonArray& reported = items(at(status, "containerStatuses"));
  return asText(at(status, "phase")) == containers.phase && !reported.empty() &&
         isTrue(at(reported[0], "ready")) == containers.ready &&
         asInteger(at(reported[0], "restartCount")) == containers.restarts &&
         asText(at(reported[0], "state", "waiting", "reason")) == containers.waiting;
}

}  // namespace

PodStep stepPod(const Json& pod, Time started, Time now) {
  const Json& status = at(pod, "status");
  const std::string_view phase = asText(at(status, "phase"));
  if (isTerminal(phase)) {
    return {.remove = asInteger(at(pod, "metadata", "deletionGracePeriodSeconds")) > 0};
  }
  const Containers containers = containersAt(pod, started, now);
  PodStep step{.lookAgain = containers.until};
  if (!isReported(status, containers)) step.status = podStatus(pod, containers, started, now);
  return step;
}

}  // namespace muster::sandbox
