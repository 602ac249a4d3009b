#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "api/kinds.h"
#include "base/patch.h"
#include "base/yaml.h"

namespace muster::test {

inline Json yaml(std::string_view text) {
  const auto documents = parseYaml(text);
  if (documents && documents->size() == 1) return documents->front().value;
  ADD_FAILURE() << "not one YAML document: " << text;
  return {};
}

// `fields` is YAML for everything but the apiVersion and kind.
inline Json kueueObject(std::string_view kind, std::string_view fields,
                        std::string_view apiVersion = api::kV1beta2) {
  Json object = yaml(fields);
  ensure(object, "apiVersion") = apiVersion;
  ensure(object, "kind") = kind;
  return object;
}

inline Json patched(Json object, std::string_view mergePatch) {
  applyMergePatch(object, yaml(mergePatch));
  return object;
}

}  // namespace muster::test
