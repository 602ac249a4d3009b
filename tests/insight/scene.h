#pragma once

#include <deque>
#include <string>

#include "insight/audit/report.h"

namespace muster::insight {

inline const std::string kGpu = "nvidia.com/gpu";
inline constexpr Time kSceneTime = std::chrono::sys_days(std::chrono::year(2030) / 1 / 31);

// A timestamp that long before kSceneTime, as in ago("90s").
std::string ago(std::string_view duration);
Devices gpus(std::int64_t count);

// An object under construction. Its UID is "KIND-NAME".
struct Prop {
  // Merges YAML into it, as a merge patch does.
  Prop& with(std::string_view yaml);
  Prop& ownedBy(std::string_view kind, std::string_view name, std::string uid = {});
  Prop& condition(std::string_view type, bool status, std::string_view age,
                  std::string_view reason = "", std::string_view message = "");
  // For a Workload: quota for all of its pod set `main`, and then admission.
  Prop& reserved(std::string_view age);
  Prop& admitted(std::string_view age = "1h");
  // For a pod.
  Prop& under(std::string_view workload);
  Prop& ended(std::string_view phase, std::string_view age);
  Prop& pending(std::string_view age);

  Json json;
};

// A cluster, as an audit would read it. Everything is in the namespace `team`, and a month old.
class Scene {
 public:
  Prop& object(std::string_view kind, std::string_view name);
  // In the LocalQueue `queue`.
  Prop& workload(std::string_view name, int pods = 1, int gpusPerPod = 1);
  // Running on node-1.
  Prop& pod(std::string_view name, int gpus = 1);
  Prop& node(std::string_view name, bool ready, std::string_view age = "1h");
  // A Job and its admitted Workload, of one name.
  Prop& admittedJob(std::string_view name, int pods = 1, std::string_view age = "1h");

  // Pods count as read in full, and so does each kind that has an object.
  const Report& audit();
  const Verdict& verdict(std::string_view workload);
  std::string state(std::string_view workload) { return nameOf(verdict(workload).state); }
  std::vector<std::string> unqueued();

  Tolerances tolerances;
  Time now = kSceneTime;
  bool podsRead = true;
  std::shared_ptr<Activity> activity;
  // Of the last audit.
  Evidence evidence;

 private:
  std::deque<Prop> props_;
  Report report_;
};

}  // namespace muster::insight
