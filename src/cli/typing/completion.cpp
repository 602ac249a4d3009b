#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cli/output.h"
#include "cli/typing/offers.h"

namespace muster::cli {
namespace {

// bash splits words at = and :, so the line is split again at blanks alone.
constexpr const char* kBashScript = R"sh(_muster() {
  local line=${COMP_LINE:0:COMP_POINT} words candidate
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  local whole=${words[${#words[@]}-1]}
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    if [[ $candidate == :files ]]; then
      compopt -o default 2>/dev/null
    else
      COMPREPLY+=("${candidate#"${whole%"$2"}"}")
    fi
  done < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _muster muster
)sh";

constexpr const char* kZshScript = R"sh(#compdef muster
_muster() {
  local -a lines
  lines=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $lines[1] == :files ]]; then
    compset -P '--*='
    _files
  else
    lines=("${(@)lines//:/\\:}")
    lines=("${(@)lines/$'\t'/:}")
    _describe muster lines
  fi
}
if [[ $funcstack[1] == _muster ]]; then _muster; else compdef _muster muster; fi
)sh";

constexpr const char* kFishScript = R"sh(function __muster_complete
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l lines ($words[1] __complete $words[2..-1] "$last" 2>/dev/null)
    if test "$lines[1]" = :files
        __fish_complete_path "$last"
    else
        string join \n -- $lines
    end
end
complete -c muster -f -a '(__muster_complete)'
)sh";

bool isSafeInAShell(unsigned char letter) {
  return std::isalnum(letter) != 0 ||
         std::string_view("-./_:").find(static_cast<char>(letter)) != std::string_view::npos;
}

struct CompletionArguments {
  std::string shell;
};

Outcome completionCommand(const CompletionArguments& arguments) {
  const std::string& shell = arguments.shell;
  fmt::print("{}", shell == "bash" ? kBashScript : shell == "zsh" ? kZshScript : kFishScript);
  return {};
}

}  // namespace

bool asksToComplete(const Words& words) {
  return words.size() > 1 && words.front() == "__complete";
}

Outcome complete(const Command& root, const Words& words) {
  Reading reading(root);
  for (const std::string& word : commandFirst(root, Words(words.begin() + 1, words.end() - 1))) {
    reading.take(word);
  }
  const std::string& typed = words.back();
  std::string lead;
  if (typed.starts_with("--") && typed.find('=') != std::string::npos) {
    lead = typed.substr(0, typed.find('=') + 1);
    reading.take(typed.substr(0, typed.find('=')));
  }
  const auto offer = [&](const std::string& word, const std::string& about) {
    // bash puts a candidate on the line as it is, and a tenant can choose an owner's name.
    if (!(lead + word).starts_with(typed) || !std::ranges::all_of(word, isSafeInAShell)) return;
    fmt::print("{}{}{}\n", printable(lead + word), about.empty() ? "" : "\t", about);
  };

  const Option* expected = reading.expected();
  if (!reading.awaitsValue() && typed.starts_with('-')) {
    for (const Option& option : reading.command().options) {
      if (option.about.empty() || option.isPositional()) continue;
      for (const std::string& spelling : option.spellings()) offer(spelling, option.about);
    }
    offer("--help", "Print the help");
  } else if (expected == nullptr) {
    for (const Command& inner : reading.command().commands) {
      if (!inner.about.empty()) offer(inner.name, inner.about);
    }
  } else if (expected->offered == Offer::Files) {
    fmt::print(":files\n");
  } else {
    if (expected->splitsAtCommas && typed.find(',') != std::string::npos) {
      lead = typed.substr(0, typed.rfind(',') + 1);
    }
    for (const std::string& choice : expected->choices) offer(choice, "");
    for (const std::string& name : offersOf(expected->offered, reading)) offer(name, "");
  }
  return {};
}

void declareCompletion(Command& root) {
  Command& command =
      root.command("completion", "Print a script that completes commands in a shell");
  command.option("shell", &command.runs(completionCommand).shell, "Which shell")
      .oneOf({"bash", "zsh", "fish"})
      .required();
  command.example("For bash", "completion bash > ~/.local/share/bash-completion/completions/muster")
      .example("For zsh", "completion zsh > \"${fpath[1]}/_muster\"")
      .example("For fish", "completion fish > ~/.config/fish/completions/muster.fish");
}

}  // namespace muster::cli
