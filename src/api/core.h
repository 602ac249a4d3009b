#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/pod_template.h"
#include "base/quantity.h"

// The parts of Kubernetes' own kinds that muster reads. It never writes them back.
namespace muster::api {

struct Namespace {
  ObjectMeta metadata;
  std::string problem;
};

struct LimitRangeItem {
  // Container, Pod or PersistentVolumeClaim.
  std::string type;
  ResourceList min;
  ResourceList max;
  // The field `default`.
  ResourceList defaultLimit;
  ResourceList defaultRequest;

  bool operator==(const LimitRangeItem&) const = default;
};

struct LimitRangeSpec {
  std::vector<LimitRangeItem> limits;

  bool operator==(const LimitRangeSpec&) const = default;
};

struct LimitRange {
  ObjectMeta metadata;
  LimitRangeSpec spec;
  std::string problem;
};

struct RuntimeOverhead {
  ResourceList podFixed;

  bool operator==(const RuntimeOverhead&) const = default;
};

// The API server adds these to each pod of the class.
struct RuntimeScheduling {
  StringMap nodeSelector;
  std::vector<Toleration> tolerations;
};

struct RuntimeClass {
  ObjectMeta metadata;
  RuntimeOverhead overhead;
  RuntimeScheduling scheduling;
  std::string problem;
};

struct PriorityClass {
  ObjectMeta metadata;
  std::int32_t value = 0;
  bool globalDefault = false;
  std::string problem;
};

// Enough to tell whether a pod still lives, and for whom.
struct Pod {
  // Without labels and annotations. The deletion timestamp is the end of the grace period.
  ObjectMeta metadata;
  // The phase is Succeeded or Failed.
  bool terminal = false;
  // The value of the annotation kueue.x-k8s.io/workload.
  std::string workload;
  std::string problem;
};

}  // namespace muster::api
