#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster::gpu {

// The resource names that count devices.
class Accelerators {
 public:
  // Patterns are those of a shell, and the last that matches decides. One that begins with `!`
  // excludes. The word `default`, or an empty list, stands for the built-in patterns.
  explicit Accelerators(const std::vector<std::string>& patterns = {});

  bool matches(std::string_view resource) const;

 private:
  struct Rule {
    std::string pattern;
    // The text before its first wildcard.
    std::string prefix;
    bool includes = true;
  };

  void add(std::string_view pattern);

  std::vector<Rule> rules_;
};

}  // namespace muster::gpu
