#include "tests/support/json_literal.h"

#include <gtest/gtest.h>

namespace muster::test {

Json json(std::string_view text) {
  auto parsed = parseJson(text);
  if (parsed) return *std::move(parsed);
  ADD_FAILURE() << parsed.error().message << " in " << text;
  return nullptr;
}

}  // namespace muster::test
