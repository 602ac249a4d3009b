#include "api/domains.h"

#include <algorithm>

#include "api/node.h"

namespace muster::api {
namespace {

using DomainRun = std::span<const Domain>;

// The schema's limits.
constexpr std::size_t kMostSlices = 1000;
constexpr std::size_t kMostDomainsPerSlice = 100'000;
// A shorter run saves less than a slice of its own costs.
constexpr std::size_t kShortestRun = 8;

LevelValues compactValues(DomainRun run, std::size_t level) {
  const std::string& first = run.front().values[level];
  std::size_t prefix = first.size();
  std::size_t suffix = first.size();
  std::size_t shortest = first.size();
  bool equal = true;
  for (const Domain& domain : run) {
    const std::string& value = domain.values[level];
    equal = equal && value == first;
    shortest = std::min(shortest, value.size());
    const auto front = std::mismatch(first.begin(), first.end(), value.begin(), value.end());
    const auto back = std::mismatch(first.rbegin(), first.rend(), value.rbegin(), value.rend());
    prefix = std::min<std::size_t>(prefix, front.first - first.begin());
    suffix = std::min<std::size_t>(suffix, back.first - first.rbegin());
  }
  if (equal) return {.universal = first};
  suffix = std::min(suffix, shortest - prefix);
  IndividualValues values;
  if (prefix > 0) values.prefix = first.substr(0, prefix);
  if (suffix > 0) values.suffix = first.substr(first.size() - suffix);
  values.roots.reserve(run.size());
  for (const Domain& domain : run) {
    const std::string& value = domain.values[level];
    values.roots.push_back(value.substr(prefix, value.size() - prefix - suffix));
  }
  return {.individual = std::move(values)};
}

TopologySlice compactSlice(DomainRun run) {
  TopologySlice slice{.domainCount = static_cast<std::int32_t>(run.size())};
  for (std::size_t level = 0; level < run.front().values.size(); ++level) {
    slice.valuesPerLevel.push_back(compactValues(run, level));
  }
  if (std::ranges::count(run, run.front().count, &Domain::count) == std::ssize(run)) {
    slice.podCounts.universal = run.front().count;
  } else {
    for (const Domain& domain : run) slice.podCounts.individual.push_back(domain.count);
  }
  return slice;
}

// The nodes of one pool mostly differ only after the last dash.
std::string_view stemOf(const Domain& domain) {
  const std::string_view name = domain.values.back();
  return name.substr(0, name.rfind('-') + 1);
}

// Each long run of one stem stands alone, and the short ones between them go together.
std::vector<DomainRun> runsOf(DomainRun domains, std::size_t shortest) {
  std::vector<DomainRun> runs;
  std::size_t taken = 0;
  const auto takeUpTo = [&](std::size_t end) {
    while (taken < end) {
      runs.push_back(domains.subspan(taken, std::min(end - taken, kMostDomainsPerSlice)));
      taken += runs.back().size();
    }
  };
  for (std::size_t begin = 0, end = 0; begin < domains.size(); begin = end) {
    while (end < domains.size() && stemOf(domains[end]) == stemOf(domains[begin])) ++end;
    if (end - begin < shortest) continue;
    takeUpTo(begin);
    takeUpTo(end);
  }
  takeUpTo(domains.size());
  return runs;
}

bool isWellFormed(const TopologySlice& slice, std::size_t levels) {
  const auto hasAll = [&](const LevelValues& level) {
    return level.individual ? std::ssize(level.individual->roots) == slice.domainCount
                            : level.universal.has_value();
  };
  const auto varies = [](const LevelValues& level) { return level.individual.has_value(); };
  return levels > 0 && slice.valuesPerLevel.size() == levels &&
         std::ranges::all_of(slice.valuesPerLevel, hasAll) &&
         (slice.domainCount == 1 || std::ranges::any_of(slice.valuesPerLevel, varies)) &&
         (slice.podCounts.universal || std::ssize(slice.podCounts.individual) == slice.domainCount);
}

}  // namespace

std::vector<Domain> domainsOf(const TopologyAssignment& assignment) {
  std::vector<Domain> domains;
  for (const TopologySlice& slice : assignment.slices) {
    if (!isWellFormed(slice, assignment.levels.size())) continue;
    const PodCounts& counts = slice.podCounts;
    for (std::int32_t index = 0; index < slice.domainCount; ++index) {
      Domain& domain = domains.emplace_back();
      domain.count = std::max(counts.universal ? *counts.universal : counts.individual[index], 0);
      for (const LevelValues& level : slice.valuesPerLevel) {
        const auto& each = level.individual;
        domain.values.push_back(each ? each->prefix.value_or("") + each->roots[index] +
                                           each->suffix.value_or("")
                                     : *level.universal);
      }
    }
  }
  return domains;
}

TopologyAssignment assignmentOf(std::vector<std::string> levels, std::span<const Domain> domains) {
  std::vector<DomainRun> runs = runsOf(domains, kShortestRun);
  for (std::size_t shortest = 2 * kShortestRun;
       runs.size() > kMostSlices && shortest <= domains.size(); shortest *= 2) {
    runs = runsOf(domains, shortest);
  }
  TopologyAssignment assignment{.levels = std::move(levels)};
  assignment.slices.reserve(runs.size());
  for (const DomainRun run : runs) assignment.slices.push_back(compactSlice(run));
  return assignment;
}

bool namesNodes(const TopologyAssignment& assignment) {
  return !assignment.levels.empty() && assignment.levels.back() == kHostnameLabel;
}

}  // namespace muster::api
