#pragma once

#include <array>
#include <random>

#include "base/json.h"

namespace muster::test {

// Joins pieces that mean something to YAML or to a JSON pointer.
inline std::string awkwardText(std::mt19937_64& random) {
  static constexpr std::array kPieces{"a",  "b",  "on", "1", "0x", ".",  "e", "-",      " ",
                                      ":",  "#",  "\n", "'", "\"", "\\", "~", "/",      "<<",
                                      "\t", "\r", "*",  "{", "|",  "_",  "%", "\u00e9", "\u2028"};
  std::string text;
  for (auto count = random() % 4; count > 0; --count) text += kPieces[random() % kPieces.size()];
  return text;
}

// An object with no null in it.
inline Json randomObject(std::mt19937_64& random, int depth = 3) {
  JsonObject object;
  for (auto count = random() % 5; count > 0; --count) {
    Json& value = object[awkwardText(random)];
    switch (random() % (depth > 0 ? 6 : 4)) {
      case 0: value = awkwardText(random); break;
      case 1: value = static_cast<std::int64_t>(random()) >> (random() % 64); break;
      case 2: value = random() % 2 == 0; break;
      case 3: value = static_cast<double>(random() % 100) + 0.25; break;
      case 4: value = randomObject(random, depth - 1); break;
      default: value.emplace_array().resize(random() % 3, randomObject(random, depth - 1));
    }
  }
  return object;
}

}  // namespace muster::test
