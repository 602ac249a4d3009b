#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "api/audit.h"
#include "base/names.h"

namespace muster::api {
namespace {

Result<> readPolicySpan(std::string_view text, Duration least, Duration& span) {
  const auto read = parseDuration(text);
  if (!read) return read.error();
  if (*read < least || *read > std::chrono::days(365)) {
    return Error{fmt::format("must be from {} to a year", formatDuration(least))};
  }
  span = *read;
  return {};
}

Result<> readPolicyLimit(std::string_view text, double most, double& limit) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), limit);
  if (failure == std::errc() && end == text.end() && limit > 0 && limit <= most) return {};
  return Error{fmt::format("must be a number above 0 and up to {}, with no unit", most)};
}

Result<> readPolicyAction(std::string_view text, ReclaimPolicy::Action& action) {
  using enum ReclaimPolicy::Action;
  for (const auto& [name, value] :
       {std::pair("Report", Report), {"Requeue", Requeue}, {"Deactivate", Deactivate}}) {
    if (text != name) continue;
    action = value;
    return {};
  }
  return Error{"must be Report, Requeue or Deactivate"};
}

Result<> readExemptions(std::string_view text, std::vector<std::string>& patterns) {
  for (const std::string_view entry : splitList(text)) {
    if (std::ranges::count(entry, '/') != 1 || entry.find_first_of(" \t\n") != entry.npos) {
      return Error{"must list NAMESPACE/NAME, separated by commas; either part may hold *"};
    }
    patterns.emplace_back(entry);
  }
  return {};
}

Result<> readServingKinds(std::string_view text, std::vector<std::string>& kinds) {
  constexpr std::string_view kKinds[] = {"Deployment", "LeaderWorkerSet", "Pod", "RayService",
                                         "StatefulSet"};
  for (const std::string_view entry : splitList(text)) {
    if (std::ranges::count(kKinds, entry) == 0) {
      return Error{fmt::format("must list some of {}", fmt::join(kKinds, ", "))};
    }
    kinds.emplace_back(entry);
  }
  return {};
}

Result<> readPolicyPart(std::string_view name, std::string_view text, ReclaimPolicy& policy) {
  using std::chrono::seconds;
  if (name == "stray-after") return readPolicySpan(text, seconds(1), policy.strayAfter.emplace());
  if (name == "idle-after")
    return readPolicySpan(text, kShortestIdleWindow, policy.idleAfter.emplace());
  if (name == "idle-percent") return readPolicyLimit(text, 100, policy.idle.percent);
  if (name == "idle-watts") return readPolicyLimit(text, 10000, policy.idle.watts);
  if (name == "action") return readPolicyAction(text, policy.action);
  if (name == "notice") return readPolicySpan(text, seconds(1), policy.notice);
  if (name == "exempt") return readExemptions(text, policy.exempt);
  if (name == "serving-kinds") return readServingKinds(text, policy.servingKinds);
  if (name != "when") {
    return Error{
        "is unknown; after reclaim- comes stray-after, idle-after, idle-percent, idle-watts, "
        "action, when, notice, exempt or serving-kinds"};
  }
  policy.onlyWhileOthersWait = text == "OthersWait";
  if (policy.onlyWhileOthersWait || text == "Always") return {};
  return Error{"must be OthersWait or Always"};
}

}  // namespace

Result<ReclaimPolicy> readReclaimPolicy(const ObjectMeta& clusterQueue) {
  constexpr std::string_view kPrefix = "muster.dev/reclaim-";
  ReclaimPolicy policy;
  for (const auto& [name, text] : clusterQueue.annotations) {
    if (!name.starts_with(kPrefix)) continue;
    if (const auto read = readPolicyPart(name.substr(kPrefix.size()), text, policy); !read) {
      return Error{fmt::format("metadata.annotations[{}]: {}", name, read.error().message)};
    }
  }
  return policy;
}

}  // namespace muster::api
