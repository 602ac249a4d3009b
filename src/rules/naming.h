#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/resource.h"
#include "promql/sample.h"
#include "rules/file.h"

// Which metrics a rule makes of the series that it finds, and for which kinds of objects.
namespace muster::rules {

// The kinds that the cluster serves. Where a name fits several, the first counts.
using Kinds = std::vector<api::Resource>;

// Such as "pods" or "jobs.batch".
std::string qualifiedName(const api::Resource& kind);
// Without a group, any group will do. Null if there is no such kind.
const api::Resource* findKind(const Kinds& kinds, const ResourceName& name);
// The label that names objects of a kind, or empty.
std::string labelFor(const ResourceLabels& labels, const api::Resource& kind, const Kinds& kinds);

// Where a metric's values come from.
struct Source {
  const Rule* rule = nullptr;
  std::string series;
  // They name the object and its namespace. Either is empty where it does not apply.
  std::string label;
  std::string nsLabel;
};

// By "KIND/METRIC" for custom metrics, and by name for external ones.
using Sources = std::map<std::string, Source, std::less<>>;

// A rule that was not written for GPUs leaves out the GPU exporters' series, which muster credits
// to the right pods by itself.
Sources customSources(const Rule& rule, std::span<const promql::Sample> series, const Kinds& kinds);
Sources externalSources(const Rule& rule, std::span<const promql::Sample> series,
                        const Kinds& kinds);

}  // namespace muster::rules
