#include "fit/node_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "fit/matching.h"
#include "fit/placement.h"

namespace muster::fit {
namespace {

bool portsCollide(const api::HostPort& one, const api::HostPort& other) {
  return one.port == other.port && one.protocol == other.protocol &&
         (one.ip.empty() || other.ip.empty() || one.ip == other.ip);
}

bool toleratesCordon(const api::PodShape& pod) {
  static const api::Taint kCordon{.key = "node.kubernetes.io/unschedulable",
                                  .effect = "NoSchedule"};
  return untoleratedTaint({&kCordon, 1}, pod.tolerations) == nullptr;
}

}  // namespace

NodeFilter::NodeFilter(api::PodViewPtr pod, Catalog& catalog)
    : pod_(std::move(pod)),
      catalog_(&catalog),
      demand_(&catalog.demandOf(*pod_)),
      unknown_(pod_->constraints->unknown) {
  for (const std::string& name : pod_->claims) resolveClaim(name);
  for (const api::PodAffinityTerm& term : pod_->constraints->antiAffinity) {
    if (selectsPod(term, *pod_, *pod_, catalog)) solitaryKeys_.push_back(term.topologyKey);
  }
}

void NodeFilter::resolveClaim(const std::string& name) {
  const api::PersistentVolumeClaim* claim = catalog_->claim({pod_->ns, name});
  const api::PersistentVolume* volume = claim ? catalog_->volume(claim->volumeName) : nullptr;
  const char* fault = nullptr;
  if (claim == nullptr) {
    fault = "does not exist";
  } else if (claim->metadata.deletionTimestamp) {
    fault = "is being deleted";
  } else if (volume == nullptr) {
    fault = "is not bound to a volume";
  } else if (!volume->problem.empty()) {
    fault = "is bound to a volume that cannot be read";
  } else {
    volumes_.push_back(volume);
  }
  if (fault == nullptr || !unknown_.empty()) return;
  unknown_ = fmt::format("uses the PersistentVolumeClaim {}, which {}", name, fault);
  awaitsClaim_ = true;
}

bool NodeFilter::usesCsiVolumes() const {
  return std::ranges::any_of(volumes_, &api::PersistentVolume::csi);
}

bool NodeFilter::hasPortConflict(const Host& host, bool reservations) const {
  for (const api::HostPort& port : pod_->constraints->hostPorts) {
    for (const Resident& resident : host.residents()) {
      if (resident.count == 0 || (resident.holder != 0 && !reservations)) continue;
      for (const api::HostPort& taken : resident.pod->constraints->hostPorts) {
        if (portsCollide(port, taken)) return true;
      }
    }
  }
  return false;
}

NodeFilter::Bar NodeFilter::barOn(const api::PodShape& pod, const api::Node& node) {
  if (node.unschedulable && !toleratesCordon(pod)) return Bar::Unschedulable;
  if (!selectsNode(pod, node)) return Bar::Selector;
  return untoleratedTaint(node.taints, pod.tolerations) != nullptr ? Bar::Taint : Bar::None;
}

NodeFilter::Bar NodeFilter::barOn(const Host& host, bool reservations) const {
  const api::Node& node = host.node();
  if (!host.open) return Bar::Closed;
  if (const Bar bar = barOn(*pod_->shape, node); bar != Bar::None) return bar;
  for (const api::PersistentVolume* volume : volumes_) {
    if (!reachesNode(*volume, node)) return Bar::Volume;
  }
  return hasPortConflict(host, reservations) ? Bar::Port : Bar::None;
}

int NodeFilter::count(const Host& host, bool reservations) const {
  Amount copies = kAnyNumber;
  for (const auto& [resource, amount] : demand_->items) {
    const Amount left = host.free(resource) - (reservations ? host.reserved(resource) : 0);
    if (left < amount) return 0;
    copies = std::min(copies, left / amount);
  }
  if (barOn(host, reservations) != Bar::None) return 0;
  const bool solitary = !pod_->constraints->hostPorts.empty() ||
                        std::ranges::any_of(solitaryKeys_, [&](const std::string& key) {
                          return host.labels().contains(key);
                        });
  return solitary ? 1 : static_cast<int>(copies);
}

int NodeFilter::room(const Host& host) const {
  return count(host, true);
}

int NodeFilter::unreservedRoom(const Host& host) const {
  return count(host, false);
}

std::string NodeFilter::obstacle(const api::PodShape& pod, const api::Node& node) {
  switch (barOn(pod, node)) {
    case Bar::Unschedulable: return "cordoned";
    case Bar::Selector: return "no match for the node selector or affinity";
    case Bar::Taint:
      return "untolerated taint " + untoleratedTaint(node.taints, pod.tolerations)->key;
    default: return {};
  }
}

std::string NodeFilter::obstacle(const Host& host) const {
  switch (barOn(host, true)) {
    case Bar::Closed: return "not ready or being removed";
    case Bar::Unschedulable:
    case Bar::Selector:
    case Bar::Taint: return obstacle(*pod_->shape, host.node());
    case Bar::Volume: return "out of a volume's reach";
    case Bar::Port: return "host port in use";
    case Bar::None: break;
  }
  for (const auto& [resource, amount] : demand_->items) {
    if (host.free(resource) >= amount) continue;
    const std::string& name = catalog_->resourceName(resource);
    return name == "pods" ? "too many pods" : "too little " + name;
  }
  return room(host) > 0 ? "" : "booked for other pods";
}

}  // namespace muster::fit
