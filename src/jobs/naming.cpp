#include "jobs/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "api/well_known.h"
#include "base/encoding.h"
#include "jobs/adapter.h"

namespace muster::jobs {

std::string generatedWorkloadName(const Job& job) {
  return generatedWorkloadName(job.adapter->resource(), job.metadata.key.name, job.metadata.uid);
}

std::string generatedWorkloadName(const api::Resource& kind, std::string_view name, const Uid& uid,
                                  std::string_view extra) {
  constexpr std::size_t kLongestPrefix = 247;
  const std::string prefix =
      fmt::format("{}-{}", lowerCase(kind.kind), name).substr(0, kLongestPrefix);
  const std::string digest = sha1Hex(fmt::format("{}\n{}\n{}\n{}{}{}", kind.kind, kind.group, name,
                                                 uid.text, extra.empty() ? "" : "\n", extra));
  return prefix + "-" + digest.substr(0, 5);
}

std::string_view prebuiltWorkloadName(const api::ObjectMeta& metadata) {
  const std::string_view annotated = lookup(metadata.annotations, api::labels::kPrebuiltWorkload);
  return annotated.empty() ? lookup(metadata.labels, api::labels::kPrebuiltWorkload) : annotated;
}

bool claimsWorkload(const api::ObjectMeta& metadata) {
  return metadata.annotations.contains(kAdopted) || !prebuiltWorkloadName(metadata).empty();
}

Key workloadKeyOf(const Job& job) {
  const std::string_view prebuilt = prebuiltWorkloadName(job.metadata);
  return {job.metadata.key.ns,
          prebuilt.empty() ? generatedWorkloadName(job) : std::string(prebuilt)};
}

std::optional<std::int32_t> maximumExecutionTime(const api::ObjectMeta& metadata) {
  const auto seconds = parseCount(lookup(metadata.labels, api::labels::kMaxExecTime));
  return seconds > 0 ? seconds : std::nullopt;
}

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::optional<std::int32_t> parseCount(std::string_view text) {
  std::int32_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || stop != end || value < 0) return std::nullopt;
  return value;
}

std::optional<bool> parseFlag(std::string_view text) {
  for (const std::string_view yes : {"1", "t", "T", "true", "True", "TRUE"}) {
    if (text == yes) return true;
  }
  for (const std::string_view no : {"0", "f", "F", "false", "False", "FALSE"}) {
    if (text == no) return false;
  }
  return std::nullopt;
}

}  // namespace muster::jobs
