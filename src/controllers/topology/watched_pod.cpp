#include "controllers/topology/watched_pod.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "api/codec.h"
#include "api/provisioning.h"
#include "api/shared_pool.h"
#include "api/well_known.h"
#include "jobs/naming.h"
#include "jobs/topology.h"

namespace muster::controllers {
namespace {

std::shared_ptr<const fit::topology::Footprint> sharedFootprint(
    fit::topology::Footprint footprint) {
  thread_local api::SharedPool<fit::topology::Footprint> pool;
  std::size_t hash = 0;
  for (const auto& [name, amount] : footprint) {
    boost::hash_combine(hash, name);
    boost::hash_combine(hash, static_cast<std::int64_t>(amount));
  }
  return pool.share(std::move(footprint), hash);
}

}  // namespace

bool PodDetails::hasGate(std::string_view name) const {
  return std::ranges::count(gates, name) > 0;
}

WatchedPod readWatchedPod(const Json& object, bool detailed) {
  WatchedPod pod{api::read<api::Pod>(object)};
  if (const api::OwnerReference* owner = pod.metadata.controller()) pod.controller = owner->uid;
  std::vector<Symbol>().swap(pod.metadata.finalizers);
  std::vector<api::OwnerReference>().swap(pod.metadata.ownerReferences);
  if (!detailed) return pod;
  std::string ignored;
  api::PodTemplate spec = api::readPodTemplate(object, ignored);
  PodDetails details{
      .node = std::string(asText(at(object, "spec", "nodeName"))),
      .footprint = sharedFootprint(fit::topology::footprintOf(spec, pod.metadata.key.ns)),
      .standsInFor =
          std::string(lookup(spec.annotations, api::provisioning::kPlaceholderForAnnotation))};
  if (!pod.workload.empty() || !spec.schedulingGates.empty()) {
    details.podSet = lookup(spec.labels, api::labels::kPodSet);
    details.nodeSelector = spec.shape->nodeSelector;
    details.gates = std::move(spec.schedulingGates);
  }
  if (!details.gates.empty()) {
    for (const auto& label : spec.labels) {
      if (jobs::parseCount(label.second)) details.numbers.insert(label);
    }
    const auto offset = spec.annotations.find(jobs::kIndexOffset);
    if (offset != spec.annotations.end()) details.numbers.insert(*offset);
  }
  pod.details = std::make_shared<const PodDetails>(std::move(details));
  return pod;
}

}  // namespace muster::controllers
