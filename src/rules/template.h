#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace muster::rules {

// A Go template between << and >>. It has fields, variables, literals, `if`, `else`, `range`, and
// the functions index, len, eq, ne and not.
class Template {
 public:
  // `fields` are those that the data will have.
  static Result<Template> parse(std::string_view text, const std::vector<std::string_view>& fields);

  bool empty() const { return steps_.empty(); }
  std::string render(const Json& data) const;

  // Text, or an action. The parts of a block follow it, up to `end`.
  struct Step {
    enum class Kind { Text, Print, If, Range, Else, End };

    Kind kind = Kind::Text;
    std::vector<std::string> words;
    // What a range declares.
    std::vector<std::string> variables;
    // The positions of a block's `else`, or of its `end` if it has none, and of its `end`.
    std::size_t middle = 0;
    std::size_t end = 0;
  };

 private:
  std::vector<Step> steps_;
};

}  // namespace muster::rules
