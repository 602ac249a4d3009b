#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cli/outcome.h"

namespace muster::kube {
struct AccessOptions;
}

// The command line as plain data, from which come the parser, the help and the completion.
namespace muster::cli {

// What the shell offers for a value that is not one of a fixed few.
enum class Offer {
  Nothing,
  Files,
  Namespaces,
  LocalQueues,
  ClusterQueues,
  Jobs,
  JobsAndQueues,
  UsageDimensions
};

struct Option {
  // A bool or a function makes it a flag, which takes no value.
  using Target =
      std::variant<bool*, std::function<void()>, std::string*, int*, std::int64_t*, std::uint64_t*,
                   double*, std::vector<std::string>*, std::vector<int>*>;

  // As in "-o,--output". A name without a dash is a positional argument.
  std::string names;
  Target target;
  // Without it, the option is left out of the help.
  std::string about;
  std::string typeName;
  std::string heading;
  std::vector<std::string> choices;
  std::optional<std::pair<double, double>> range;
  std::vector<std::string> excluded;
  std::vector<std::string> needed;
  Offer offered = Offer::Nothing;
  bool isRequired = false;
  bool showsDefault = false;
  bool splitsAtCommas = false;

  // How the help calls the value. FILE also has the shell offer files.
  Option& type(std::string name);
  Option& under(std::string title);
  Option& oneOf(std::vector<std::string> values);
  Option& between(double least, double most);
  // These two name another option of the command, as in "--listen".
  Option& excludes(std::string other);
  Option& needs(std::string other);
  Option& offers(Offer offer);
  Option& required();
  Option& showDefault();
  // For a list: each use takes one word, as in `--by a,b --by c`.
  Option& commaSeparated();

  bool isFlag() const;
  bool isPositional() const;
  std::vector<std::string> spellings() const;
};

struct Example {
  std::string about;
  // What follows the program's name.
  std::string words;
};

struct Command {
  std::string name;
  // Without it, the command is left out of the help.
  std::string about;
  std::list<Option> options;
  std::vector<Example> examples;
  std::list<Command> commands;
  // Empty for a command that only holds others.
  std::function<Outcome()> action;

  Command& command(std::string word, std::string description);
  Option& option(std::string names, Option::Target target, std::string description);
  // Every command in the help needs one.
  Command& example(std::string description, std::string words);

  // Returns the arguments that `body` will get, for options to point into.
  template <class Arguments>
  Arguments& runs(Outcome (*body)(const Arguments&)) {
    auto arguments = std::make_shared<Arguments>();
    action = [body, arguments] { return body(*arguments); };
    return *arguments;
  }
};

// The options that many commands share.
void addAccess(Command& command, kube::AccessOptions& access);
void addNamespace(Command& command, std::string& ns);
void addNamespaces(Command& command, std::string& ns, bool& all);
void addConfig(Command& command, std::string& file);
Option& addOutput(Command& command, std::string& output,
                  std::vector<std::string> formats = {"table", "wide", "json", "yaml"});

// Every command of muster. `program` is how the user called it.
Command declareCommands(std::string program);

}  // namespace muster::cli
