#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace muster::yaml {

constexpr std::size_t kDeepestNesting = 256;

// One node of a file. A mapping is followed by its keys and values in turn, a list by its items,
// and a document by the next document.
struct Token {
  enum class Kind : std::uint8_t { Scalar, MergeKey, Alias, Mapping, List };

  Kind kind = Kind::Scalar;
  int line = 0;
  Json scalar;
  // The index of the first token after this node and all that it holds.
  std::size_t end = 0;
  // For an alias, the index of the node that it names.
  std::size_t target = 0;
};

using Tokens = std::vector<Token>;

// Both take UTF-8 with no byte order mark.
Result<Tokens> tokenizeYaml(std::string_view text);
// Empty unless the text is a series of JSON objects or arrays. Not all JSON is YAML to libyaml,
// which refuses surrogate pairs, long keys and some tabs.
std::optional<Tokens> tokenizeJson(std::string_view text);

inline Error errorAt(int line, std::string_view problem) {
  return {fmt::format("line {}: {}", line, problem)};
}

inline Error nestedTooDeeply(int line) {
  return errorAt(line, fmt::format("nested more than {} levels deep", kDeepestNesting));
}

}  // namespace muster::yaml
