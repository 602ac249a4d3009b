// Parses the command line. CLI11 is slow to compile, so it stays in this file.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <map>
#include <type_traits>

#include "cli/command.h"
#include "cli/typing/typing.h"

namespace muster::cli {
namespace {

CLI::Option* addTo(CLI::App& app, const Option& option) {
  const auto add = [&]<class Target>(const Target& target) {
    if constexpr (std::is_same_v<Target, bool*>) {
      return app.add_flag(option.names, *target, option.about);
    } else if constexpr (std::is_pointer_v<Target>) {
      return app.add_option(option.names, *target, option.about);
    } else {
      return app.add_flag_callback(option.names, target, option.about);
    }
  };
  return std::visit(add, option.target);
}

CLI::Validator rangeOf(const Option& option) {
  const auto [least, most] = *option.range;
  if (std::holds_alternative<double*>(option.target)) {
    return CLI::Range(least, most).description("");
  }
  return CLI::Range(static_cast<std::int64_t>(least), static_cast<std::int64_t>(most));
}

void define(CLI::App& app, const Option& option) {
  CLI::Option& made = *addTo(app, option);
  if (!option.typeName.empty()) made.type_name(option.typeName);
  if (option.about.empty() || !option.heading.empty()) made.group(option.heading);
  if (!option.choices.empty()) made.check(CLI::IsMember(option.choices));
  if (option.range) made.check(rangeOf(option));
  if (option.isRequired) made.required();
  if (option.showsDefault) made.capture_default_str();
  if (option.splitsAtCommas) made.delimiter(',')->allow_extra_args(false);
}

// Which options exclude each other is said when they meet, and would crowd the help.
struct ShortHelp : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    std::string text = CLI::Formatter::make_option_opts(option);
    if (text.starts_with(" TEXT:{")) text.erase(1, std::string_view("TEXT:").size());
    return text.substr(0, text.find(" Excludes:"));
  }
};

class Parser {
 public:
  explicit Parser(const Command& root) : declared_(root), root_(root.about, root.name) {
    root_.formatter(std::make_shared<ShortHelp>());
    root_.set_version_flag("--version", "muster " MUSTER_VERSION, "Print the version");
    define(root_, root);
  }

  Outcome run(const Words& words) {
    try {
      root_.parse(Words(words.rbegin(), words.rend()));
    } catch (const CLI::Success& request) {
      root_.exit(request);
      return {};
    } catch (const CLI::ParseError& error) {
      return badInput({fmt::format("{}\n{}See `{} --help`", error.what(),
                                   suggestionFor(declared_, words), chosen().second)});
    }
    const Command& command = *commands_.at(chosen().first);
    if (command.action) return command.action();
    return badInput({"a command is missing\n\n" + root_.help()});
  }

 private:
  void define(CLI::App& app, const Command& command) {
    commands_[&app] = &command;
    for (const Option& option : command.options) cli::define(app, option);
    for (const Option& option : command.options) {
      CLI::Option& made = *app.get_option(option.spellings().front());
      for (const std::string& other : option.excluded) made.excludes(app.get_option(other));
      for (const std::string& other : option.needed) made.needs(app.get_option(other));
    }
    if (!command.commands.empty()) app.require_subcommand(0, 1);
    for (const Command& inner : command.commands) {
      CLI::App& made = *app.add_subcommand(inner.name, inner.about);
      if (inner.about.empty()) made.group("");
      define(made, inner);
    }
    app.footer(formatExamples(declared_.name, command));
  }

  // The innermost command on the line, and the words that lead to it.
  std::pair<const CLI::App*, std::string> chosen() const {
    const CLI::App* command = &root_;
    std::string words = root_.get_name();
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
      words += " " + command->get_name();
    }
    return {command, words};
  }

  const Command& declared_;
  CLI::App root_;
  std::map<const CLI::App*, const Command*> commands_;
};

Outcome runCommandLine(int argc, char** argv) {
  const bool asPlugin = argc > 0 && std::string_view(argv[0]).ends_with("kubectl-muster");
  const Words words(argv + std::min(argc, 1), argv + argc);
  try {
    const Command root = declareCommands(asPlugin ? "kubectl muster" : "muster");
    Outcome outcome =
        asksToComplete(words) ? complete(root, words) : Parser(root).run(commandFirst(root, words));
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return outcome;
    return failed({"cannot write the output: " + std::generic_category().message(errno)});
  } catch (const std::exception& error) {
    return failed({error.what()});
  }
}

}  // namespace
}  // namespace muster::cli

int main(int argc, char** argv) {
  // A closed connection or pipe is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  const muster::cli::Outcome outcome = muster::cli::runCommandLine(argc, argv);
  if (!outcome.message.empty()) std::fprintf(stderr, "muster: %s\n", outcome.message.c_str());
  return static_cast<int>(outcome.code);
}
