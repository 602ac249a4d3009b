#include "fit/neighbours.h"

#include <algorithm>

#include "fit/matching.h"
#include "fit/placement.h"

namespace muster::fit {

int DomainCounts::domainOf(const Snapshot& snapshot, HostId id) {
  if (id >= domainOfHost_.size()) domainOfHost_.resize(snapshot.size(), kNotLookedUp);
  int& domain = domainOfHost_[id];
  if (domain != kNotLookedUp) return domain;
  const Host& host = snapshot[id];
  const auto label = host.labels().find(key_);
  if (label == host.labels().end()) return domain = kNoDomain;
  const int next = static_cast<int>(counts_.size());
  const bool unique = host.fresh && key_ == api::kHostnameLabel;
  domain = unique ? next : domains_.try_emplace(label->second, next).first->second;
  if (domain == next) counts_.push_back(0);
  return domain;
}

void DomainCounts::forget(HostId id) {
  if (id < domainOfHost_.size()) domainOfHost_[id] = kNotLookedUp;
}

void Neighbours::Spread::change(int domain, int podChange, int nodeChange) {
  int& members = nodes[domain];
  if (members > 0 && --domainsWith[pods[domain]] == 0) domainsWith.erase(pods[domain]);
  pods[domain] += podChange;
  members += nodeChange;
  if (members > 0) {
    ++domainsWith[pods[domain]];
  } else {
    nodes.erase(domain);
  }
}

Neighbours::Neighbours(const Snapshot& snapshot, api::PodViewPtr pod,
                       const std::set<HostId>* steeredTo)
    : snapshot_(snapshot), pod_(std::move(pod)), steeredTo_(steeredTo) {
  for (const auto& term : pod_->constraints->affinity) attraction_.emplace_back(term.topologyKey);
  attractsItself_ = attractsAll(*pod_);
  for (const api::SpreadConstraint& rule : pod_->constraints->spread) {
    spread_.push_back({&rule, selectsPod(rule, *pod_, *pod_), DomainCounts(rule.topologyKey)});
  }
  for (const std::string& name : pod_->claims) {
    const api::PersistentVolumeClaim* claim = snapshot.catalog().claim({pod_->ns, name});
    if (claim != nullptr && claim->singlePod) singlePodClaims_.push_back(name);
  }
  for (HostId id = 0; id < snapshot.size(); ++id) include(id);
}

void Neighbours::exclude(HostId id) {
  countHost(id, -1);
  for (DomainCounts& counts : attraction_) counts.forget(id);
  for (DomainCounts& counts : repulsion_) counts.forget(id);
  for (Spread& spread : spread_) spread.pods.forget(id);
}

void Neighbours::countHost(HostId id, int sign) {
  const Host& host = snapshot_[id];
  if (!host.present) return;
  if (!spread_.empty()) countSpread(id, sign);
  const bool looksAtOthers =
      !attraction_.empty() || !pod_->constraints->antiAffinity.empty() || !singlePodClaims_.empty();
  if (!looksAtOthers && !host.repels()) return;
  for (const Resident& resident : host.residents()) {
    countAffinities(id, *resident.pod, sign * resident.count);
  }
}

bool Neighbours::attractsAll(const api::PodView& other) const {
  const auto& terms = pod_->constraints->affinity;
  return !terms.empty() && std::ranges::all_of(terms, [&](const api::PodAffinityTerm& term) {
    return selectsPod(term, *pod_, other, snapshot_.catalog());
  });
}

void Neighbours::countAffinities(HostId id, const api::PodView& other, int count) {
  const Catalog& catalog = snapshot_.catalog();
  if (attractsAll(other)) {
    for (DomainCounts& counts : attraction_) {
      const int domain = counts.domainOf(snapshot_, id);
      if (domain == DomainCounts::kNoDomain) continue;
      counts[domain] += count;
      attractors_ += count;
    }
  }
  for (const api::PodAffinityTerm& term : pod_->constraints->antiAffinity) {
    if (selectsPod(term, *pod_, other, catalog)) countRepulsion(id, term.topologyKey, count);
  }
  for (const api::PodAffinityTerm& term : other.constraints->antiAffinity) {
    if (selectsPod(term, other, *pod_, catalog)) countRepulsion(id, term.topologyKey, count);
  }
  if (!singlePodClaims_.empty() && other.ns == pod_->ns &&
      std::ranges::find_first_of(other.claims, singlePodClaims_) != other.claims.end()) {
    claimUsers_ += count;
  }
}

void Neighbours::countRepulsion(HostId id, const std::string& key, int count) {
  const auto known = std::ranges::find(repulsion_, key, &DomainCounts::key);
  DomainCounts& counts = known == repulsion_.end() ? repulsion_.emplace_back(key) : *known;
  const int domain = counts.domainOf(snapshot_, id);
  if (domain != DomainCounts::kNoDomain) counts[domain] += count;
}

bool Neighbours::isEligible(const Spread& spread, HostId id) const {
  const api::Node& node = snapshot_[id].node();
  const api::PodShape& shape = *pod_->shape;
  if (spread.rule->nodeAffinityPolicy != "Ignore") {
    if (steeredTo_ != nullptr && !steeredTo_->contains(id)) return false;
    if (!selectsNode(shape, node)) return false;
  }
  return spread.rule->nodeTaintsPolicy != "Honor" ||
         untoleratedTaint(node.taints, shape.tolerations) == nullptr;
}

void Neighbours::countSpread(HostId id, int sign) {
  for (Spread& spread : spread_) {
    if (spread.pods.domainOf(snapshot_, id) == DomainCounts::kNoDomain) return;
  }
  for (Spread& spread : spread_) {
    if (!isEligible(spread, id)) continue;
    int pods = 0;
    for (const Resident& resident : snapshot_[id].residents()) {
      if (!resident.terminating && selectsPod(*spread.rule, *pod_, *resident.pod)) {
        pods += resident.count;
      }
    }
    spread.change(spread.pods.domainOf(snapshot_, id), sign * pods, sign);
  }
}

void Neighbours::place(HostId id, int count) {
  countAffinities(id, *pod_, count);
  for (Spread& spread : spread_) {
    if (spread.countsItself) spread.change(spread.pods.domainOf(snapshot_, id), count, 0);
  }
}

bool Neighbours::isRepelledFrom(HostId id) {
  return std::ranges::any_of(repulsion_, [&](DomainCounts& counts) {
    const int domain = counts.domainOf(snapshot_, id);
    return domain != DomainCounts::kNoDomain && counts[domain] > 0;
  });
}

bool Neighbours::isAttractedTo(HostId id) {
  // The first of a series that attracts itself may go anywhere.
  const bool first = attractors_ == 0 && attractsItself_;
  return std::ranges::all_of(attraction_, [&](DomainCounts& counts) {
    const int domain = counts.domainOf(snapshot_, id);
    return domain != DomainCounts::kNoDomain && (first || counts[domain] > 0);
  });
}

int Neighbours::spreadAllowance(Spread& spread, HostId id) {
  const int domain = spread.pods.domainOf(snapshot_, id);
  if (domain == DomainCounts::kNoDomain) return 0;
  const bool enoughDomains = std::ssize(spread.nodes) >= std::max(spread.rule->minDomains, 1);
  const int fewest = enoughDomains ? spread.domainsWith.begin()->first : 0;
  const std::int64_t left = std::int64_t{spread.rule->maxSkew} + fewest - spread.pods[domain];
  if (!spread.countsItself) return left >= 0 ? kAnyNumber : 0;
  return static_cast<int>(std::clamp<std::int64_t>(left, 0, kAnyNumber));
}

int Neighbours::allowance(HostId id) {
  int allowed = singlePodClaims_.empty() ? kAnyNumber : 1;
  for (Spread& spread : spread_) allowed = std::min(allowed, spreadAllowance(spread, id));
  return allowed == 0 || isBarredFrom(id) ? 0 : allowed;
}

bool Neighbours::isBarredFrom(HostId id) {
  return claimUsers_ > 0 || isRepelledFrom(id) || !isAttractedTo(id);
}

std::string Neighbours::obstacle(HostId id) {
  if (claimUsers_ > 0) return "ReadWriteOncePod claim in use";
  if (isRepelledFrom(id)) return "pod anti-affinity";
  if (!isAttractedTo(id)) return "pod affinity";
  for (Spread& spread : spread_) {
    if (spreadAllowance(spread, id) == 0) return "topology spread over " + spread.pods.key();
  }
  return {};
}

}  // namespace muster::fit
