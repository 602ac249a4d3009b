#include "fit/snapshot.h"

#include <algorithm>

namespace muster::fit {

void Catalog::add(std::shared_ptr<const api::Namespace> ns) {
  const std::string name = ns->metadata.key.name;
  namespaces_[name] = std::move(ns);
}

void Catalog::add(std::shared_ptr<const api::PersistentVolume> volume) {
  const std::string name = volume->metadata.key.name;
  volumes_[name] = std::move(volume);
}

void Catalog::add(std::shared_ptr<const api::PersistentVolumeClaim> claim) {
  const Key key = claim->metadata.key;
  claims_[key] = std::move(claim);
}

const StringMap& Catalog::namespaceLabels(const std::string& name) const {
  static const StringMap kNone;
  const auto found = namespaces_.find(name);
  return found == namespaces_.end() ? kNone : found->second->metadata.labels;
}

const api::PersistentVolume* Catalog::volume(const std::string& name) const {
  const auto found = volumes_.find(name);
  return found == volumes_.end() ? nullptr : found->second.get();
}

const api::PersistentVolumeClaim* Catalog::claim(const Key& key) const {
  const auto found = claims_.find(key);
  return found == claims_.end() ? nullptr : found->second.get();
}

std::size_t Catalog::resourceId(const std::string& name) {
  const auto [entry, added] = resourceIds_.try_emplace(name, resourceNames_.size());
  if (added) resourceNames_.push_back(name);
  return entry->second;
}

const Demand& Catalog::demandOf(const api::PodView& pod) {
  const auto [entry, added] = demands_.try_emplace(pod.shape);
  Demand& demand = entry->second;
  if (!added) return demand;
  std::string unused;
  ResourceList requests = podRequests(*pod.shape, {}, unused);
  requests["pods"] = Quantity::whole(1);
  for (const auto& [name, quantity] : requests) {
    const Amount amount = amountOf(name, quantity);
    if (amount > 0) demand.items.push_back({resourceId(name), amount});
  }
  return demand;
}

Host::Host(std::shared_ptr<const api::Node> node, Catalog& catalog) : node_(std::move(node)) {
  balances_.reserve(node_->allocatable.size());
  for (const auto& [name, quantity] : node_->allocatable) {
    balance(catalog.resourceId(name)).free = amountOf(name, quantity);
  }
}

Host::Balance& Host::balance(std::size_t resource) {
  if (resource >= balances_.size()) balances_.resize(resource + 1);
  return balances_[resource];
}

Amount Host::free(std::size_t resource) const {
  return resource < balances_.size() ? balances_[resource].free : 0;
}

Amount Host::reserved(std::size_t resource) const {
  return resource < balances_.size() ? balances_[resource].reserved : 0;
}

bool Host::isHeldBy(Holder holder) const {
  return hasReservations() &&
         std::ranges::find(residents_, holder, &Resident::holder) != residents_.end();
}

void Host::add(Resident resident, const Demand& demand) {
  for (const auto& [resource, amount] : demand.items) {
    if (resident.holder == 0) {
      balance(resource).free -= amount * resident.count;
    } else {
      balance(resource).reserved += amount * (Amount{resident.count} + resident.slack);
    }
  }
  if (resident.holder != 0) ++reservations_;
  repels_ |= !resident.pod->constraints->antiAffinity.empty();
  residents_.push_back(std::move(resident));
}

void Host::release(Holder holder, Catalog& catalog) {
  for (const Resident& resident : residents_) {
    if (resident.holder != holder) continue;
    for (const auto& [resource, amount] : catalog.demandOf(*resident.pod).items) {
      balance(resource).reserved -= amount * (Amount{resident.count} + resident.slack);
    }
    --reservations_;
  }
  std::erase_if(residents_, [&](const Resident& resident) { return resident.holder == holder; });
}

Host& Snapshot::edit(HostId id) {
  if (hosts_[id].use_count() > 1) hosts_[id] = std::make_shared<Host>(*hosts_[id]);
  return *hosts_[id];
}

HostId Snapshot::add(Host host) {
  hosts_.push_back(std::make_shared<Host>(std::move(host)));
  return hosts_.size() - 1;
}

HostId Snapshot::addNode(std::shared_ptr<const api::Node> node) {
  return add(Host(std::move(node), *catalog_));
}

void Snapshot::addPod(HostId id, Resident resident) {
  const Demand& demand = catalog_->demandOf(*resident.pod);
  edit(id).add(std::move(resident), demand);
}

void Snapshot::release(Holder holder) {
  for (HostId id = 0; id < size(); ++id) {
    if (hosts_[id]->isHeldBy(holder)) edit(id).release(holder, *catalog_);
  }
}

}  // namespace muster::fit
