#pragma once

#include <map>
#include <string>

#include "cli/typing/typing.h"

namespace muster::cli {

// Follows a line word by word, however wrong or unfinished it is.
class Reading {
 public:
  explicit Reading(const Command& root) : command_(&root) {}

  // Whether the word means something at this point.
  bool take(const std::string& word);

  const Command& command() const { return *command_; }
  // The option or argument of which the next word would be a value, or null.
  const Option* expected() const;
  bool awaitsValue() const { return awaited_ != nullptr; }
  // Null if the command has no such option.
  const Option* find(const std::string& spelling) const;
  // The last value given to the option with this long name, or nothing.
  std::string valueOf(const std::string& spelling) const;

 private:
  bool takeValue(const Option& option, const std::string& value);

  const Command* command_;
  const Option* awaited_ = nullptr;
  std::size_t positionals_ = 0;
  std::map<std::string, std::string> values_;
};

}  // namespace muster::cli
