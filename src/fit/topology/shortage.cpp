#include "fit/topology/shortage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/plural.h"

namespace muster::fit::topology {
namespace {

constexpr std::size_t kMostObstaclesNamed = 4;

// Such as nvidia.com/gpu, or null.
const Footprint::value_type* gpusOf(const Pod& pod) {
  const auto found = std::ranges::find_if(
      pod.footprint, [](const auto& entry) { return entry.first.ends_with("/gpu"); });
  return found == pod.footprint.end() ? nullptr : &*found;
}

std::string describeUnusable(const Census& census) {
  if (census.unusable.empty()) return {};
  std::vector<std::string> parts;
  for (const auto& [obstacle, nodes] : census.unusable) {
    if (parts.size() == kMostObstaclesNamed) break;
    parts.push_back(fmt::format("{} ({})", counted(nodes, "node"), obstacle));
  }
  return fmt::format("; left out: {}", fmt::join(parts, ", "));
}

std::string describeWish(const Gang& gang) {
  const auto* gpus = gpusOf(gang.pod);
  std::string wish = gpus != nullptr ? counted(gpus->second * gang.count, "GPU")
                                     : "room for " + counted(gang.count, "pod");
  if (gang.mode == Gang::Mode::Required) wish += " " + scopeOf(gang);
  for (const Slicing& slicing : gang.slicings) {
    wish += fmt::format(", every {} in one {}", counted(slicing.size, "pod"),
                        nounOf(gang.levels[slicing.depth - 1]));
  }
  return wish;
}

std::string describeOffer(Site& site, const Gang& gang) {
  const std::shared_ptr<Room> room = site.room(gang.levels, gang.pod, gang.slicings, View::Now);
  // Counts single GPUs, whatever else the pods need.
  const auto* gpus = gpusOf(gang.pod);
  const std::shared_ptr<Room> free =
      gpus != nullptr ? site.room(gang.levels, {gang.pod.filter, {{gpus->first, 1}}}, {}, View::Now)
                      : room;
  Spot best = *room->roomiest(gang.widestDepth());
  if (room->in(best) == 0) best = *free->roomiest(best.depth);
  const std::string holder = best.depth == 0
                                 ? "its nodes have"
                                 : fmt::format("the best, {}, has", room->tree().value(best));
  if (gpus == nullptr) return fmt::format("{} room for {}", holder, room->in(best));
  std::string offer = fmt::format("{} {} free", holder, free->in(best));
  if (free->in(best) < gpus->second * gang.count) return offer;
  return fmt::format("{}, but room for only {} of the {}", offer, room->in(best),
                     counted(gang.count, "pod"));
}

// Waiting does not help a gang that is too large for the nodes.
std::string describeLimit(const Room& idle, const Gang& gang) {
  if (idle.takes(gang.widestDepth(), inWholeSlices(gang.count, gang.slicings))) return {};
  const int most = idle.in(*idle.roomiest(gang.widestDepth()));
  return fmt::format("; even with nothing running, at most {} of its {} would fit", most,
                     counted(gang.count, "pod"));
}

}  // namespace

std::string nounOf(std::string_view level) {
  if (level == api::kHostnameLabel) return "node";
  level.remove_prefix(level.rfind('/') + 1);
  constexpr std::string_view kFiller = "topology-";
  if (const std::size_t at = level.find(kFiller); at != std::string_view::npos) {
    level.remove_prefix(at + kFiller.size());
  }
  return std::string(level);
}

std::string scopeOf(const Gang& gang) {
  if (gang.mode != Gang::Mode::Required) return "on the free nodes";
  return "in one " + nounOf(gang.levels[gang.depth - 1]);
}

std::string shortageOf(Site& site, const Gang& gang) {
  const std::shared_ptr<Room> idle = site.room(gang.levels, gang.pod, gang.slicings, View::Idle);
  const Census& census = idle->census(site.fleet());
  std::string offer = "no node can take its pods";
  if (census.usable > 0) {
    offer = describeOffer(site, gang) + describeLimit(*idle, gang);
  } else if (census.unusable.empty()) {
    offer = "no node matches the flavor's labels and the pods' node selector and affinity";
  }
  return fmt::format("pod set {} needs {}; {}{}", gang.name, describeWish(gang), offer,
                     describeUnusable(census));
}

}  // namespace muster::fit::topology
