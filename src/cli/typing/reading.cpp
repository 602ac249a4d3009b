#include "cli/typing/reading.h"

#include <algorithm>

namespace muster::cli {

bool Reading::take(const std::string& word) {
  if (awaited_ != nullptr) return takeValue(*std::exchange(awaited_, nullptr), word);
  if (word.starts_with('-') && word.size() > 1) {
    const bool isLong = word.starts_with("--");
    const std::size_t end = isLong ? std::min(word.find('='), word.size()) : 2;
    const Option* option = find(word.substr(0, end));
    if (option == nullptr) return false;
    if (option->isFlag()) return true;
    if (end < word.size()) return takeValue(*option, word.substr(isLong ? end + 1 : end));
    awaited_ = option;
    return true;
  }
  const auto inner = std::ranges::find(command_->commands, word, &Command::name);
  if (inner != command_->commands.end()) {
    command_ = &*inner;
    positionals_ = 0;
    return true;
  }
  const Option* argument = expected();
  ++positionals_;
  return argument != nullptr && takeValue(*argument, word);
}

bool Reading::takeValue(const Option& option, const std::string& value) {
  values_[option.spellings().back()] = value;
  return option.choices.empty() || std::ranges::count(option.choices, value) > 0;
}

const Option* Reading::expected() const {
  if (awaited_ != nullptr) return awaited_;
  std::size_t place = 0;
  for (const Option& option : command_->options) {
    if (!option.isPositional()) continue;
    const bool takesMany = std::holds_alternative<Words*>(option.target);
    if (place++ == positionals_ || takesMany) return &option;
  }
  return nullptr;
}

const Option* Reading::find(const std::string& spelling) const {
  for (const Option& option : command_->options) {
    if (std::ranges::count(option.spellings(), spelling) > 0) return &option;
  }
  return nullptr;
}

std::string Reading::valueOf(const std::string& spelling) const {
  const auto found = values_.find(spelling);
  return found == values_.end() ? "" : found->second;
}

}  // namespace muster::cli
