#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace muster::fuzz {

// A parser, with what must hold of it for any input.
struct Target {
  std::string name;
  // Throws, crashes or hangs if the input shows a fault.
  void (*check)(std::string_view input);
  // Where the search starts. An input that has shown a fault belongs here, since CI runs these.
  std::vector<std::string> seeds;
  // Its inputs are mutated as trees, since few changes to their bytes would leave them JSON.
  bool takesJson = false;
};

std::vector<Target> textTargets();
Target reviewTarget();

inline std::vector<Target> allTargets() {
  std::vector<Target> all = textTargets();
  all.push_back(reviewTarget());
  return all;
}

inline void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("this does not hold: " + std::string(property));
}

}  // namespace muster::fuzz
