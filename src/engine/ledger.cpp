#include "engine/ledger.h"

#include <algorithm>

namespace muster::engine {
namespace {

Amount positive(Amount amount) {
  return std::max<Amount>(amount, 0);
}

// How much of an addition to a cell's usage reaches its parent.
Amount passedUp(const Ledger::Cell& cell, View view, Amount added) {
  if (cell.guarded == 0) return added;
  const Amount over = cell.used[view] - cell.guarded;
  return positive(over + added) - positive(over);
}

// `extra` is in the node's own cells.
Standing standingOf(const Ledger::Node& node, View view, const Usage& extra) {
  Standing standing;
  if (node.parent == kNone) return standing;
  boost::container::small_vector<Amount, 8> borrowed(node.lendable.size());
  for (const Ledger::Cell& cell : node.cells) {
    borrowed[cell.resource] += positive(cell.used[view] - cell.quota);
  }
  for (const Charge& charge : extra) {
    const Ledger::Cell& cell = node.cells[charge.cell];
    const Amount over = cell.used[view] - cell.quota;
    borrowed[cell.resource] += positive(over + charge.amount) - positive(over);
    standing.borrows |= over + charge.amount > 0;
  }
  for (std::size_t i = 0; i < borrowed.size(); ++i) {
    standing.share = std::max(standing.share, node.shareOf(borrowed[i], i));
  }
  return standing;
}

}  // namespace

void addCharge(Usage& usage, const Charge& charge) {
  if (charge.amount == 0) return;
  auto place = usage.begin();
  while (place != usage.end() && place->pair < charge.pair) ++place;
  if (place != usage.end() && place->pair == charge.pair) {
    place->amount += charge.amount;
  } else {
    usage.insert(place, charge);
  }
}

PairId Ledger::pairId(const std::string& flavor, const std::string& resource) {
  const auto [entry, added] =
      pairIds_[flavor].try_emplace(resource, static_cast<PairId>(pairs_.size()));
  if (added) pairs_.push_back({flavor, resource});
  return entry->second;
}

NodeId Ledger::addNode(std::string name, bool isQueue) {
  stale_ = true;
  return nodes_.add({.isQueue = isQueue, .name = std::move(name)});
}

void Ledger::removeNode(NodeId id) {
  nodes_.remove(id);
}

void Ledger::define(NodeId id, NodeId parent, double weight) {
  stale_ = true;
  Node& node = nodes_[id];
  node.declaredParent = parent;
  node.weight = weight;
  for (Cell& cell : node.cells) {
    cell.limits = {};
    cell.listed = false;
  }
}

void Ledger::list(NodeId id, PairId pair, const Limits& limits) {
  const CellId index = cellFor(id, pair);
  Cell& cell = nodes_[id].cells[index];
  cell.limits = limits;
  cell.listed = true;
}

CellId Ledger::cellFor(NodeId id, PairId pair) {
  Node& node = nodes_[id];
  const auto [entry, added] = node.cellOf.try_emplace(pair, static_cast<CellId>(node.cells.size()));
  if (added) {
    node.cells.push_back({.pair = pair});
    stale_ = true;
  }
  return entry->second;
}

void Ledger::charge(NodeId queue, const Usage& usage, View view, int sign) {
  for (const Charge& charge : usage) {
    Amount added = sign * charge.amount;
    CellId index = charge.cell;
    for (NodeId id = queue; id != kNone && added != 0; id = stale_ ? kNone : nodes_[id].parent) {
      Node& node = nodes_[id];
      Cell& cell = node.cells[index];
      const Amount passed = passedUp(cell, view, added);
      cell.used[view] += added;
      if (view == Promised) node.shareKnown = false;
      added = passed;
      index = cell.up;
    }
  }
}

// Returns every node, parents first. What no root reaches hangs in or under a cycle, and is cut
// loose so that nothing ever walks the cycle.
std::vector<NodeId> Ledger::linkNodes() {
  std::vector<NodeId> order;
  std::vector<std::vector<NodeId>> declared(nodes_.size());
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    Node& node = nodes_[id];
    node.children.clear();
    node.queues.clear();
    node.parent = kNone;
    node.root = id;
    node.height = 0;
    node.shareKnown = false;
    node.underCycle = node.declaredParent != kNone;
    (node.underCycle ? declared[node.declaredParent] : order).push_back(id);
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    const NodeId id = order[i];
    Node& node = nodes_[id];
    node.children = std::move(declared[id]);
    std::ranges::sort(node.children, {}, [&](NodeId child) {
      return std::tie(nodes_[child].name, nodes_[child].isQueue);
    });
    for (const NodeId child : node.children) {
      nodes_[child].parent = id;
      nodes_[child].root = node.root;
      nodes_[child].underCycle = false;
      order.push_back(child);
    }
  }
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (nodes_[id].underCycle) order.push_back(id);
  }
  return order;
}

void Ledger::sumIntoParent(NodeId id) {
  Node& node = nodes_[id];
  if (node.parent == kNone) return;
  Node& parent = nodes_[node.parent];
  parent.height = std::max(parent.height, node.height + 1);
  for (Cell& cell : node.cells) {
    cell.guarded = positive(cell.quota - cell.limits.lending);
    cell.up = cellFor(node.parent, cell.pair);
    Cell& above = parent.cells[cell.up];
    above.quota += cell.quota - cell.guarded;
    for (const View view : {Held, Promised, Kept}) {
      above.used[view] += positive(cell.used[view] - cell.guarded);
    }
  }
}

// `lendable` holds, for each cohort so far, its capacity by resource. In a pair that a cohort has
// no cell for, its capacity is its parent's.
void Ledger::deriveCapacity(NodeId id, std::map<NodeId, std::map<std::string, Amount>>& lendable) {
  Node& node = nodes_[id];
  const std::map<std::string, Amount>& above = lendable[node.parent];
  if (!node.isQueue) lendable[id] = above;
  std::map<std::string_view, std::uint32_t> indexOf;
  node.lendable.clear();
  for (Cell& cell : node.cells) {
    const Amount inherited = node.parent == kNone ? 0 : nodes_[node.parent].cells[cell.up].capacity;
    cell.capacity = node.parent == kNone
                        ? cell.quota
                        : std::min(cell.guarded + inherited, cell.quota + cell.limits.borrowing);
    const std::string& resource = pairs_[cell.pair].resource;
    if (!node.isQueue) lendable[id][resource] += cell.capacity - inherited;
    const auto [entry, added] =
        indexOf.try_emplace(resource, static_cast<std::uint32_t>(indexOf.size()));
    if (added)
      node.lendable.push_back(above.contains(resource) ? approximately(above.at(resource)) : 0);
    cell.resource = entry->second;
  }
}

void Ledger::listQueues(NodeId id, std::vector<NodeId>& queues) const {
  if (nodes_[id].isQueue) queues.push_back(id);
  for (const NodeId child : nodes_[id].children) listQueues(child, queues);
}

void Ledger::relink() {
  const std::vector<NodeId> order = linkNodes();
  for (const NodeId id : order) {
    for (Cell& cell : nodes_[id].cells) {
      cell.quota = cell.limits.nominal;
      cell.guarded = 0;
      if (!nodes_[id].isQueue) cell.used = {};
    }
  }
  std::for_each(order.rbegin(), order.rend(), [&](NodeId id) { sumIntoParent(id); });
  std::map<NodeId, std::map<std::string, Amount>> lendable;
  for (const NodeId id : order) {
    deriveCapacity(id, lendable);
    if (nodes_[id].parent == kNone) listQueues(id, nodes_[id].queues);
  }
  stale_ = false;
}

Amount Ledger::available(NodeId id, CellId index, View view) const {
  const Node& node = nodes_[id];
  const Cell& cell = node.cells[index];
  const Amount used = cell.used[view];
  if (node.parent == kNone) return cell.quota - used;
  const Amount allowed = cell.quota - std::max(used, cell.guarded) + cell.limits.borrowing;
  return positive(cell.guarded - used) + std::min(available(node.parent, cell.up, view), allowed);
}

bool Ledger::fits(NodeId queue, const Usage& usage, View view) const {
  return std::ranges::all_of(usage, [&](const Charge& charge) {
    return charge.amount <= available(queue, charge.cell, view);
  });
}

NodeId Ledger::coveredAt(NodeId queue, const Charge& charge, View view) const {
  Amount added = charge.amount;
  CellId index = charge.cell;
  for (NodeId id = queue; id != kNone; id = nodes_[id].parent) {
    const Cell& cell = nodes_[id].cells[index];
    if (cell.used[view] + added <= cell.quota) return id;
    added = passedUp(cell, view, added);
    index = cell.up;
  }
  return kNone;
}

int Ledger::borrowLevel(NodeId queue, const Usage& usage, View view) const {
  int level = 0;
  for (const Charge& charge : usage) {
    const NodeId lender = coveredAt(queue, charge, view);
    level = std::max(level, nodes_[lender == kNone ? nodes_[queue].root : lender].height);
  }
  return level;
}

bool Ledger::exceedsQuota(NodeId id, PairId pair) const {
  const Node& node = nodes_[id];
  const auto entry = node.cellOf.find(pair);
  if (entry == node.cellOf.end()) return false;
  const Cell& cell = node.cells[entry->second];
  return cell.used[Promised] > cell.quota;
}

Share Ledger::share(NodeId id, View view) const {
  const Node& node = nodes_[id];
  if (view != Promised) return standingOf(node, view, {}).share;
  if (!node.shareKnown) node.share = standingOf(node, view, {}).share;
  node.shareKnown = true;
  return node.share;
}

Standing Ledger::standingWith(NodeId queue, const Usage& usage, NodeId at) const {
  if (at == queue) return standingOf(nodes_[at], Promised, usage);
  Usage lifted = usage;
  for (NodeId id = queue; id != at; id = nodes_[id].parent) {
    for (Charge& charge : lifted) {
      const Cell& cell = nodes_[id].cells[charge.cell];
      charge = {charge.pair, cell.up, passedUp(cell, Promised, charge.amount)};
    }
  }
  return standingOf(nodes_[at], Promised, lifted);
}

}  // namespace muster::engine
