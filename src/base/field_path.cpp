#include "base/field_path.h"

#include <algorithm>
#include <charconv>
#include <vector>

namespace muster {
namespace {

struct PathStep {
  // Empty for an item of a list.
  std::string_view member;
  std::size_t index = 0;
};

// Empty if the path is malformed.
std::vector<PathStep> stepsOf(std::string_view path) {
  std::vector<PathStep> steps;
  while (true) {
    const std::string_view member = path.substr(0, path.find_first_of(".[] "));
    if (member.empty()) return {};
    steps.push_back({member});
    path.remove_prefix(member.size());
    while (path.starts_with('[')) {
      const char* end = path.data() + path.size();
      const auto [stop, failure] =
          std::from_chars(path.data() + 1, end, steps.emplace_back().index);
      if (failure != std::errc() || stop == end || *stop != ']') return {};
      path = {stop + 1, end};
    }
    if (path.empty()) return steps;
    if (!path.starts_with('.')) return {};
    path.remove_prefix(1);
  }
}

}  // namespace

bool isFieldPath(std::string_view path) {
  return !stepsOf(path).empty();
}

const Json& atPath(const Json& json, std::string_view path) {
  static const Json kNowhere;
  const Json* here = nullptr;
  for (const PathStep& step : stepsOf(path)) {
    const Json& from = here != nullptr ? *here : json;
    here = step.member.empty() ? items(from).if_contains(step.index) : &at(from, step.member);
    if (here == nullptr) break;
  }
  return here != nullptr ? *here : kNowhere;
}

Json* ensurePath(Json& json, std::string_view path) {
  Json* here = nullptr;
  for (const PathStep& step : stepsOf(path)) {
    Json& from = here != nullptr ? *here : json;
    if (!step.member.empty()) {
      here = &ensure(from, step.member);
    } else if (step.index < items(from).size()) {
      here = &from.get_array()[step.index];
    } else {
      return nullptr;
    }
  }
  return here;
}

}  // namespace muster
