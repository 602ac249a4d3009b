#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace muster {

struct YamlDocument {
  Json value;
  // The line, from 1, of each member and item, by path: "a.b[0].c". The root's path is empty.
  std::map<std::string, int, std::less<>> lines;
};

// Reads YAML or JSON as kubectl does, skipping empty documents. An error names the line.
// `strict` refuses a key given twice.
Result<std::vector<YamlDocument>> parseYaml(std::string_view text, bool strict = false);
// One document with no separator. Strings that would read as something else are quoted.
std::string toYaml(const Json& json);

}  // namespace muster
