#include <algorithm>

#include "cli/typing/typing.h"

namespace muster::cli {
namespace {

// How many words an option takes up that kubectl allows before the command. 0 for any other word.
std::ptrdiff_t lengthOfSharedOption(const std::string& word) {
  if (word == "-A" || word == "--all-namespaces") return 1;
  for (const std::string name :
       {"-n", "-o", "--namespace", "--output", "--context", "--kubeconfig"}) {
    if (word == name) return 2;
    if (word.starts_with(name.starts_with("--") ? name + "=" : name)) return 1;
  }
  return 0;
}

}  // namespace

Words commandFirst(const Command& root, const Words& words) {
  const bool asksForHelp = !words.empty() && words.front() == "help";
  const Command* command = &root;
  Words line;
  Words early;
  auto next = words.begin() + (asksForHelp ? 1 : 0);
  while (next != words.end() && !command->commands.empty()) {
    const auto inner = std::ranges::find(command->commands, *next, &Command::name);
    if (inner != command->commands.end()) {
      command = &*inner;
      line.push_back(*next++);
      continue;
    }
    const std::ptrdiff_t length = std::min(lengthOfSharedOption(*next), words.end() - next);
    if (length == 0) break;
    early.insert(early.end(), next, next + length);
    next += length;
  }
  if (asksForHelp) early.emplace_back("--help");
  const auto afterCommand = std::ssize(line);
  line.insert(line.end(), next, words.end());
  // A mistyped command stays in front, where it gets its suggestion.
  line.insert(command->commands.empty() ? line.begin() + afterCommand : line.end(), early.begin(),
              early.end());
  return line;
}

}  // namespace muster::cli
