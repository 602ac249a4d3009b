#pragma once

#include <string>
#include <vector>

// What the configuration says about kinds of job and about devices.
namespace muster::api {

// The strings other than `name` are field paths.
struct PodSetSetting {
  std::string name;
  std::string podTemplate;
  // Empty for one pod.
  std::string count;

  bool operator==(const PodSetSetting&) const = default;
};

// A kind of the user's own.
struct JobKindSetting {
  std::string group;
  std::string version;
  std::string kind;
  // Empty for the kind in lower case, with an s.
  std::string plural;
  std::string suspend;
  std::vector<PodSetSetting> podSets;
  std::vector<std::string> succeededConditions;
  std::vector<std::string> failedConditions;
  // Empty if a job counts as ready once it has started.
  std::string readyCondition;

  bool operator==(const JobKindSetting&) const = default;
};

struct CelSelector {
  std::string expression;
};

struct DeviceSelector {
  CelSelector cel;
};

struct CounterSource {
  std::string name;
  std::string driver;
  DeviceSelector deviceSelector;
};

struct DeviceSource {
  // Without a name, there is none.
  CounterSource counter;
};

// The resource to which the devices of some classes are charged.
struct DeviceClassMapping {
  std::string name;
  std::vector<std::string> deviceClassNames;
  std::vector<DeviceSource> sources;
};

}  // namespace muster::api
