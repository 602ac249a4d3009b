#include "capacity/placeholders/gathering.h"

#include <algorithm>
#include <charconv>

#include "api/well_known.h"
#include "capacity/node_template.h"
#include "capacity/placeholders/pod.h"
#include "fit/node_filter.h"
#include "fit/requests.h"

namespace muster::capacity::placeholders {
namespace {

std::int64_t gpusOfPod(const api::ClusterPod& pod) {
  std::string problem;
  return gpusIn(fit::podRequests(*pod.view->shape, {}, problem));
}

void countPlaceholder(Gathering& gang, const api::ClusterPod& pod, const Grounds& grounds,
                      std::map<std::string_view, Place>& places) {
  gang.names.insert(pod.metadata.key.name);
  if (pod.metadata.deletionTimestamp) return;
  const std::string_view label = lookup(pod.view->labels, api::provisioning::kPlaceholderSetLabel);
  std::size_t set = gang.sets.size();
  std::from_chars(label.data(), label.data() + label.size(), set);
  if (pod.terminal || set >= gang.sets.size() || grounds.strands(pod)) {
    return gang.spent.push_back(&pod);
  }
  gang.sets[set].placeholders.push_back(&pod);
  if (pod.nodeName.empty()) return;
  ++gang.placeholdersBound;
  Place& place = places[pod.nodeName];
  place.node = pod.nodeName;
  place.pods.resize(gang.sets.size());
  ++place.pods[set];
}

void countArrival(Gathering& gang, const api::ProvisioningRequest& request,
                  const api::ClusterPod& pod) {
  // The pods of an earlier run can name a request that had the same name.
  const bool stays = !pod.terminal && !pod.metadata.deletionTimestamp;
  if (!stays && !(pod.succeeded && pod.metadata.creationTimestamp >= gang.booking.madeAt)) return;
  const auto named = api::podSetIndexIn(request, lookup(pod.view->labels, api::labels::kPodSet));
  for (std::size_t set = 0; set < gang.sets.size(); ++set) {
    if (named.value_or(set) != set || gang.sets[set].arrived >= gang.booking.podSets[set].count) {
      continue;
    }
    ++gang.sets[set].arrived;
    ++gang.podsArrived;
    if (!pod.nodeName.empty()) ++gang.podsBound;
    return;
  }
}

}  // namespace

Grounds::Grounds(const Inventory& inventory) {
  for (const auto& node : inventory.nodes) grounds_[node->metadata.key.name].node = node.get();
  for (const auto& pod : inventory.pods) {
    if (pod->terminal || pod->metadata.deletionTimestamp) continue;
    const auto ground = grounds_.find(pod->nodeName);
    if (ground != grounds_.end()) ground->second.pods.push_back(pod.get());
  }
}

bool Grounds::isReady(std::string_view node) const {
  const auto ground = grounds_.find(node);
  return ground != grounds_.end() && ground->second.node->ready;
}

bool Grounds::strands(const api::ClusterPod& placeholder) const {
  const auto ground = grounds_.find(placeholder.nodeName);
  // Just after a binding, the cache may still show the node as it was while it started.
  if (!placeholder.running || ground == grounds_.end()) return false;
  const auto& [node, pods] = ground->second;
  if (!fit::NodeFilter::admits(*placeholder.view->shape, *node)) return true;
  const std::int64_t usable = gpusIn(node->allocatable);
  const bool whole = usable > 0 && usable >= gpusIn(node->capacity);
  if (whole || gpusOfPod(placeholder) == 0) return false;
  std::int64_t taken = 0;
  for (const api::ClusterPod* pod : pods) taken += gpusOfPod(*pod);
  return taken > usable;
}

Gathering countGathering(const api::ProvisioningRequest& request, Booking booking,
                         const Pods& related, const Grounds& grounds) {
  Gathering gang{.booking = std::move(booking)};
  gang.sets.resize(gang.booking.podSets.size());
  std::map<std::string_view, Place> places;
  for (const api::ClusterPod* pod : related) {
    requestOf(*pod) != nullptr ? countPlaceholder(gang, *pod, grounds, places)
                               : countArrival(gang, request, *pod);
  }
  gang.booking.places.clear();
  for (auto& entry : places) gang.booking.places.push_back(std::move(entry.second));
  const auto runs = [&](const api::ClusterPod* pod) {
    return pod->running && grounds.isReady(pod->nodeName);
  };
  for (std::size_t set = 0; set < gang.sets.size(); ++set) {
    PodSet& podSet = gang.booking.podSets[set];
    Pods& placeholders = gang.sets[set].placeholders;
    podSet.selector.clear();
    gang.pods += podSet.count;
    const auto idle = std::ranges::stable_partition(placeholders, runs);
    gang.placeholdersRunning +=
        std::min(podSet.count, static_cast<int>(placeholders.size() - idle.size()));
  }
  return gang;
}

}  // namespace muster::capacity::placeholders
