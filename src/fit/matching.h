#pragma once

#include "fit/snapshot.h"

// The selectors that pods use on nodes and on each other.
namespace muster::fit {

bool matchesAnyTerm(const std::vector<api::NodeSelectorTerm>& terms, const api::Node& node);
// The node selector and the required node affinity.
bool selectsNode(const api::PodShape& pod, const api::Node& node);
// The volume's node affinity, and its zone and region labels.
bool reachesNode(const api::PersistentVolume& volume, const api::Node& node);

// Whether a term of `owner` is about `other`.
bool selectsPod(const api::PodAffinityTerm& term, const api::PodView& owner,
                const api::PodView& other, const Catalog& catalog);
// Whether `other` counts towards a constraint of `owner`.
bool selectsPod(const api::SpreadConstraint& constraint, const api::PodView& owner,
                const api::PodView& other);

}  // namespace muster::fit
