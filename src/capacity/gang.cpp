#include "capacity/gang.h"

#include <algorithm>

#include "fit/matching.h"
#include "fit/seating.h"

namespace muster::capacity {
namespace {

bool isSteeredBy(const PodSet& podSet, const api::ClusterPod& pod) {
  return !podSet.selector.empty() &&
         std::ranges::includes(pod.view->shape->nodeSelector, podSet.selector);
}

// A pod that has failed or is going away will be replaced, and its successor needs the room.
bool hasTakenItsSeat(const api::ClusterPod& pod, const Booking& booking, const Layout& layout) {
  if (pod.succeeded) {
    // A job that is admitted again keeps the finished pods of its last run.
    return pod.metadata.creationTimestamp >= booking.madeAt ||
           std::ranges::any_of(booking.podSets,
                               [&](const PodSet& set) { return isSteeredBy(set, pod); });
  }
  return !pod.terminal && !pod.metadata.deletionTimestamp && layout.find(pod.nodeName);
}

// The pod set that a pod belongs to: by its steering label, or else by what it requests.
std::size_t partOf(const api::ClusterPod& pod, const Booking& booking, const Gang& gang,
                   fit::Catalog& catalog) {
  const fit::Demand& demand = catalog.demandOf(*pod.view);
  const auto likeness = [&](std::size_t i) {
    const Part& part = gang.parts[i];
    return std::tuple(isSteeredBy(booking.podSets[i], pod), part.filter.demand() == demand,
                      part.unbound > 0,
                      std::ranges::includes(pod.view->labels, booking.podSets[i].pod->labels));
  };
  std::size_t best = 0;
  for (std::size_t i = 1; i < gang.parts.size(); ++i) {
    if (likeness(i) > likeness(best)) best = i;
  }
  return best;
}

std::vector<fit::Seat> seatAgain(const fit::Snapshot& snapshot, const Part& part,
                                 const PodsByHost& waiting) {
  if (podsIn(waiting) == 0) return {};
  std::set<HostId> labelled;
  for (const auto* pods : {&waiting, &part.bound}) {
    for (const auto& entry : *pods) labelled.insert(entry.first);
  }
  fit::Seating seating(snapshot, part.filter.pod(), part.steered ? &labelled : nullptr);
  for (const auto& [id, pods] : waiting) seating.offer(id, pods);
  seating.seat(podsIn(waiting));
  return seating.seats();
}

}  // namespace

int Part::reachOn(const fit::Host& host) const {
  return std::min(unbound, filter.unreservedRoom(host));
}

bool Part::staysClearOn(const fit::Host& host) const {
  return !steered || !host.hasReservations() || reachOn(host) <= filter.room(host);
}

Gang gangOf(Layout& layout, const Booking& booking) {
  fit::Catalog& catalog = layout.state.snapshot.catalog();
  const std::vector<const api::ClusterPod*>& pods = layout.consumers[booking.request];
  const StringMap peer = pods.empty() ? StringMap() : pods.front()->view->labels;
  Gang gang{layout.holderFor(booking.request)};
  for (const PodSet& podSet : booking.podSets) {
    gang.parts.push_back({{layout.created(*podSet.pod, peer, booking.request.text()), catalog},
                          std::max(podSet.count, 0),
                          !podSet.selector.empty()});
  }
  for (const api::ClusterPod* pod : pods) {
    if (gang.parts.empty() || !hasTakenItsSeat(*pod, booking, layout)) continue;
    Part& part = gang.parts[partOf(*pod, booking, gang, catalog)];
    if (part.unbound == 0) continue;
    --part.unbound;
    if (const auto id = layout.find(pod->nodeName)) ++part.bound[*id];
  }
  return gang;
}

int podsIn(const PodsByHost& pods) {
  int sum = 0;
  for (const auto& entry : pods) sum += entry.second;
  return sum;
}

void reserve(fit::Host& host, const Part& part, fit::Holder holder, int pods) {
  host.add({part.filter.pod(), pods, holder}, part.filter.demand());
}

void reserveSlack(fit::Host& host, const Part& part, fit::Holder holder, int planned) {
  const int slack = part.steered ? part.reachOn(host) - planned : 0;
  if (slack > 0) host.add({part.filter.pod(), 0, holder, slack}, part.filter.demand());
}

bool isDrawnTo(const Part& part, const Part& other, const fit::Catalog& catalog) {
  return std::ranges::any_of(part.constraints().affinity, [&](const api::PodAffinityTerm& term) {
    return fit::selectsPod(term, *part.filter.pod(), *other.filter.pod(), catalog);
  });
}

std::vector<int> unseatedByNeighbours(fit::Snapshot snapshot, const Gang& gang,
                                      const Seats& seats) {
  snapshot.release(gang.holder);
  Seats waiting = seats;
  // One part's pods can be what another's affinity waits for.
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t i = 0; i < seats.size(); ++i) {
      for (const fit::Seat& seat : seatAgain(snapshot, gang.parts[i], waiting[i])) {
        reserve(snapshot.edit(seat.host), gang.parts[i], gang.holder, seat.pods);
        waiting[i][seat.host] -= seat.pods;
        changed = true;
      }
    }
  }
  std::vector<int> unseated;
  for (const PodsByHost& pods : waiting) unseated.push_back(podsIn(pods));
  return unseated;
}

Standing standingOf(const Layout& layout, Booking booking, const Gang& gang, const Seats& seats) {
  std::map<HostId, Place> places;
  std::set<HostId> awaited;
  std::int64_t bound = 0;
  std::int64_t unbound = 0;
  std::int64_t seated = 0;
  for (std::size_t i = 0; i < seats.size(); ++i) {
    for (const auto* pods : {&seats[i], &gang.parts[i].bound}) {
      for (const auto& [id, count] : *pods) {
        places[id].pods.resize(seats.size());
        places[id].pods[i] += count;
        if (pods == &seats[i] && layout.stageOf(id) != Stage::Ready) awaited.insert(id);
      }
    }
    bound += std::max(booking.podSets[i].count, 0) - gang.parts[i].unbound;
    unbound += gang.parts[i].unbound;
    seated += podsIn(seats[i]);
  }
  booking.places.clear();
  for (auto& [id, place] : places) {
    if (id < layout.sites.size()) place.node = layout.inventory.nodes[id]->metadata.key.name;
    const GroupId group = layout.groupOf(layout.state, id);
    if (group != kNoGroup) place.group = layout.inventory.groups[group].name;
    booking.places.push_back(std::move(place));
  }
  const auto narrow = [](std::int64_t count) {
    return static_cast<int>(std::min<std::int64_t>(count, fit::kAnyNumber));
  };
  return {std::move(booking), static_cast<int>(places.size() - awaited.size()), narrow(bound),
          narrow(unbound), narrow(unbound - seated)};
}

}  // namespace muster::capacity
