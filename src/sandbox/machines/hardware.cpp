#include "sandbox/machines/hardware.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/machines.h"
#include "base/names.h"
#include "base/quantity.h"

namespace muster::sandbox::machines {
namespace {

constexpr const char* kOwnPrefix = "sandbox.muster.dev/";

std::string annotation(const WholeObject& group, const char* name) {
  return std::string(lookup(group.meta.annotations, std::string(kOwnPrefix) + name));
}

// What a group really gives can differ from what it declares to the autoscaler.
StringMap capacityOf(const api::MachineGroup& declared, const std::string& real) {
  StringMap capacity{
      {"cpu", "64"}, {"memory", "512Gi"}, {"ephemeral-storage", "1Ti"}, {"pods", "110"}};
  for (const auto& [resource, amount] : declared.capacity) capacity[resource] = amount.text();
  for (const std::string_view entry : splitList(real)) {
    const std::size_t equals = entry.find('=');
    capacity[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
  }
  return capacity;
}

JsonArray taintsOf(const api::MachineGroup& declared) {
  JsonArray taints;
  for (const api::Taint& taint : declared.nodeTaints) {
    taints.emplace_back(
        JsonObject{{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}});
  }
  return taints;
}

Error malformed(const char* name, const char* expected) {
  return {fmt::format("the annotation {}{} must be {}", kOwnPrefix, name, expected)};
}

bool isCount(std::string_view text) {
  return !text.empty() && text.size() < 10 &&
         text.find_first_not_of("0123456789") == std::string::npos;
}

Result<> readDelay(const WholeObject& group, const char* name, Duration& delay) {
  const std::string text = annotation(group, name);
  if (text.empty()) return {};
  const auto parsed = parseDuration(text);
  if (!parsed || *parsed < Duration(0)) return malformed(name, "a duration such as 30s");
  delay = *parsed;
  return {};
}

Result<> readNumbers(const WholeObject& group, const char* name, std::string& numbers) {
  numbers = annotation(group, name);
  if (numbers == "all" || std::ranges::all_of(splitList(numbers), isCount)) return {};
  return malformed(name, "numbers such as 2,5, or all");
}

}  // namespace

Result<Hardware> readHardware(const WholeObject& group) {
  const api::MachineGroup declared = api::readMachineGroup(group.json);
  Hardware hardware{.capacity = capacityOf(declared, annotation(group, "capacity")),
                    .labels = declared.nodeLabels,
                    .taints = taintsOf(declared)};
  Result<> read = readDelay(group, "boot-time", hardware.bootTime);
  if (read) read = readDelay(group, "gpu-delay", hardware.gpuDelay);
  if (read) read = readNumbers(group, "fail", hardware.failing);
  if (read) read = readNumbers(group, "hang", hardware.hanging);
  if (!read) return read.error();
  if (const std::string stock = annotation(group, "stock"); !stock.empty()) {
    if (!isCount(stock)) return malformed("stock", "a whole number");
    hardware.stock = std::stoi(stock);
  }
  if (const std::string name = annotation(group, "autoscaler"); !name.empty()) {
    if (name != "requests" && name != "pods") return malformed("autoscaler", "requests or pods");
    hardware.standIn = name == "pods" ? StandIn::Pods : StandIn::Requests;
  }
  if (const std::string most = annotation(group, "max-size"); !most.empty()) {
    if (!isCount(most)) return malformed("max-size", "a whole number");
    hardware.maxSize = std::stoi(most);
  }
  for (const auto& [resource, amount] : hardware.capacity) {
    if (!Quantity::parse(amount)) return malformed("capacity", "a list such as cpu=8,memory=32Gi");
  }
  return hardware;
}

bool listsNumber(std::string_view numbers, std::int64_t number) {
  return numbers == "all" || std::ranges::count(splitList(numbers), std::to_string(number)) > 0;
}

}  // namespace muster::sandbox::machines
