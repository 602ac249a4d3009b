#include "capacity/autoscale/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/encoding.h"
#include "capacity/node_template.h"

namespace muster::capacity::autoscale {
namespace {

constexpr std::array<const char*, 3> kMotiveNames = {"returned", "failed", "unneeded"};
constexpr std::string_view kMarkPrefix = "muster.dev/";

// A request takes 64 details of 32 KiB, and the selectors need up to 32 of them.
constexpr std::size_t kChunkSize = 32'000;
constexpr std::size_t kMostChunks = 24;

std::string chunkKey(std::size_t index) {
  return index == 0 ? "muster.dev/booking" : fmt::format("muster.dev/booking-{}", index + 1);
}

Json recordIn(std::string_view text) {
  if (text.empty()) return {};
  auto parsed = parseJson(text);
  return parsed ? std::move(*parsed) : Json();
}

int countIn(const Json& json) {
  return static_cast<int>(std::clamp<std::int64_t>(asInteger(json).value_or(0), 0, 100'000'000));
}

std::optional<Time> momentIn(const Json& json) {
  const auto time = parseTime(asText(json));
  return time ? std::optional(*time) : std::nullopt;
}

std::set<std::string, std::less<>> namesIn(const Json& json) {
  std::set<std::string, std::less<>> names;
  for (const Json& name : items(json)) names.emplace(asText(name));
  return names;
}

std::optional<Motive> motiveNamed(std::string_view name) {
  const auto* found = std::ranges::find(kMotiveNames, name);
  if (found == kMotiveNames.end()) return std::nullopt;
  return static_cast<Motive>(found - kMotiveNames.begin());
}

Debt debtIn(const Json& json) {
  const auto since = momentIn(at(json, "since"));
  return since ? Debt{countIn(at(json, "count")), *since} : Debt{};
}

}  // namespace

void Debt::add(int more, Time from) {
  if (more <= 0) return;
  since = count == 0 ? from : std::min(since, from);
  count += more;
}

int Debt::take(int wanted) {
  const int taken = std::clamp(wanted, 0, count);
  count -= taken;
  return wanted - taken;
}

Purchases readPurchases(const api::MachineGroup& group) {
  const Json json = recordIn(lookup(group.metadata.annotations, kPurchasesAnnotation));
  // A copy of a group has bought nothing.
  if (asText(at(json, "uid")) != group.metadata.uid.text) return {.group = group.metadata.uid};
  return {.group = group.metadata.uid,
          .replicas = countIn(at(json, "replicas")),
          .unused = debtIn(at(json, "unused")),
          .used = debtIn(at(json, "used")),
          .boughtAt = momentIn(at(json, "boughtAt")),
          .removing = namesIn(at(json, "removing")),
          .setbacks = countIn(at(json, "setbacks")),
          .setbackAt = momentIn(at(json, "setbackAt"))};
}

std::string textOf(const Purchases& purchases) {
  JsonObject json{{"uid", purchases.group.text}, {"replicas", purchases.replicas}};
  for (const auto& [name, debt] :
       {std::pair{"unused", purchases.unused}, {"used", purchases.used}}) {
    if (debt.count > 0) json[name] = {{"count", debt.count}, {"since", formatTime(debt.since)}};
  }
  if (purchases.boughtAt) json["boughtAt"] = formatMicroTime(*purchases.boughtAt);
  if (!purchases.removing.empty()) {
    json["removing"] = JsonArray(purchases.removing.begin(), purchases.removing.end());
  }
  if (purchases.setbackAt) {
    json["setbacks"] = purchases.setbacks;
    json["setbackAt"] = formatMicroTime(*purchases.setbackAt);
  }
  return serialize(Json(std::move(json)));
}

std::string markFor(Motive motive) {
  return std::string(kMarkPrefix) + kMotiveNames.at(static_cast<std::size_t>(motive));
}

std::optional<Motive> readMark(const api::Machine& machine) {
  const std::string_view mark =
      lookup(machine.metadata.annotations, api::deleteMarks(machine.apiGroup).front());
  return mark.starts_with(kMarkPrefix) ? motiveNamed(mark.substr(kMarkPrefix.size()))
                                       : std::nullopt;
}

std::optional<Removal> readRemoval(const api::Node& node) {
  const Json json = recordIn(lookup(node.metadata.annotations, kRemovalAnnotation));
  const auto motive = motiveNamed(asText(at(json, "motive")));
  if (!motive) return std::nullopt;
  const auto since = momentIn(at(json, "since"));
  if (!since) return std::nullopt;
  return Removal{*motive, *since, isTrue(at(json, "cordoned")), namesIn(at(json, "pods"))};
}

std::string textOf(const Removal& removal) {
  return serialize(
      Json(JsonObject{{"motive", kMotiveNames.at(static_cast<std::size_t>(removal.motive))},
                      {"since", formatMicroTime(removal.since)},
                      {"cordoned", removal.cordoned},
                      {"pods", JsonArray(removal.pods.begin(), removal.pods.end())}}));
}

// The form is {"GROUP": [["NODE", PODS OF SET 0, PODS OF SET 1, ...], ...], ...}.
std::vector<Place> readPlaces(const StringMap& details, std::size_t podSets) {
  std::string text;
  for (std::size_t index = 0; details.contains(chunkKey(index)); ++index) {
    text += lookup(details, chunkKey(index));
  }
  const Json json = recordIn(text);
  std::vector<Place> places;
  for (const auto& group : members(json)) {
    for (const Json& entry : items(group.value())) {
      const JsonArray& parts = items(entry);
      if (parts.size() != podSets + 1) return {};
      Place& place =
          places.emplace_back(Place{std::string(asText(parts[0])), std::string(group.key())});
      for (std::size_t i = 1; i < parts.size(); ++i) place.pods.push_back(countIn(parts[i]));
    }
  }
  return places;
}

bool storePlaces(StringMap& details, std::vector<Place> places) {
  for (std::size_t index = 0; index < kMostChunks; ++index) details.erase(chunkKey(index));
  if (places.empty()) return true;
  std::ranges::sort(places, {}, [](const Place& p) { return std::tie(p.group, p.node, p.pods); });
  Json json;
  for (const Place& place : places) {
    Json& list = ensure(json, place.group);
    JsonArray entry(place.pods.begin(), place.pods.end());
    entry.emplace(entry.begin(), place.node);
    (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(entry));
  }
  const std::string text = serialize(json);
  if (text.size() > kChunkSize * kMostChunks) return false;
  for (std::size_t index = 0; index * kChunkSize < text.size(); ++index) {
    details[chunkKey(index)] = text.substr(index * kChunkSize, kChunkSize);
  }
  return true;
}

std::string steeringLabel(const Uid& request, std::size_t podSet) {
  return fmt::format("{}{}-{}", kBookingLabelPrefix, sha1Hex(request.text).substr(0, 12), podSet);
}

}  // namespace muster::capacity::autoscale
