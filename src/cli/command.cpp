#include "cli/command.h"

#include <sstream>

#include "kube/kubeconfig.h"

namespace muster::cli {

Option& Option::type(std::string name) {
  if (name == "FILE") offered = Offer::Files;
  typeName = std::move(name);
  return *this;
}

Option& Option::under(std::string title) {
  heading = std::move(title);
  return *this;
}

Option& Option::oneOf(std::vector<std::string> values) {
  choices = std::move(values);
  return *this;
}

Option& Option::between(double least, double most) {
  range = {least, most};
  return *this;
}

Option& Option::excludes(std::string other) {
  excluded.push_back(std::move(other));
  return *this;
}

Option& Option::needs(std::string other) {
  needed.push_back(std::move(other));
  return *this;
}

Option& Option::offers(Offer offer) {
  offered = offer;
  return *this;
}

Option& Option::required() {
  isRequired = true;
  return *this;
}

Option& Option::showDefault() {
  showsDefault = true;
  return *this;
}

Option& Option::commaSeparated() {
  splitsAtCommas = true;
  return *this;
}

bool Option::isFlag() const {
  return std::holds_alternative<bool*>(target) ||
         std::holds_alternative<std::function<void()>>(target);
}

bool Option::isPositional() const {
  return !names.starts_with('-');
}

std::vector<std::string> Option::spellings() const {
  std::vector<std::string> all;
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) all.push_back(name);
  return all;
}

Command& Command::command(std::string word, std::string description) {
  return commands.emplace_back(Command{.name = std::move(word), .about = std::move(description)});
}

Option& Command::option(std::string names, Option::Target target, std::string description) {
  return options.emplace_back(Option{
      .names = std::move(names), .target = std::move(target), .about = std::move(description)});
}

Command& Command::example(std::string description, std::string words) {
  examples.push_back({std::move(description), std::move(words)});
  return *this;
}

void addAccess(Command& command, kube::AccessOptions& access) {
  command.option("--kubeconfig", &access.kubeconfig, "As for kubectl").type("FILE");
  command.option("--context", &access.context, "As for kubectl");
}

void addNamespace(Command& command, std::string& ns) {
  command.option("-n,--namespace", &ns, "As for kubectl").type("NAME").offers(Offer::Namespaces);
}

void addNamespaces(Command& command, std::string& ns, bool& all) {
  addNamespace(command, ns);
  command.option("-A,--all-namespaces", &all, "As for kubectl");
}

void addConfig(Command& command, std::string& file) {
  command.option("--config", &file, "Kueue's Configuration, muster's Settings, or both")
      .type("FILE");
}

Option& addOutput(Command& command, std::string& output, std::vector<std::string> formats) {
  return command.option("-o,--output", &output, "Output format").oneOf(std::move(formats));
}

}  // namespace muster::cli
