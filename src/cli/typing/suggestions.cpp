#include <fmt/core.h>

#include <algorithm>

#include "cli/output.h"
#include "cli/typing/reading.h"

namespace muster::cli {
namespace {

// What kubectl and kueuectl call the same thing.
constexpr std::pair<std::string_view, const char*> kOtherNames[] = {
    {"get", "list"},           {"describe", "explain"}, {"top", "status"},
    {"suspend", "stop"},       {"jobs", "workloads"},   {"wl", "workloads"},
    {"localqueues", "queues"}, {"lq", "queues"},        {"clusterqueues", "queues"},
    {"cq", "queues"}};

// Letters added, dropped, replaced, or swapped with a neighbour.
std::size_t slipsBetween(const std::string& a, const std::string& b) {
  std::vector slips(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& least = slips[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      least = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1,
                        slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        least = std::min(least, slips[i - 2][j - 2] + 1);
      }
    }
  }
  return slips.back().back();
}

std::string meantBy(const Reading& before, const std::string& word) {
  Words known;
  if (word.starts_with('-') && !before.awaitsValue()) {
    const std::size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const Option* option = before.find(name);
    if (option != nullptr) return nearest(word.substr(equals + 1), option->choices);
    for (const Option& each : before.command().options) {
      if (!each.about.empty() && !each.isPositional()) known.push_back(each.spellings().back());
    }
    return nearest(name, known);
  }
  // `pause` is for the whole cluster.
  if (before.command().name == "pause" && word.find('/') != std::string::npos) {
    return "stop " + printable(word);
  }
  if (const Option* option = before.expected()) return nearest(word, option->choices);
  for (const Command& inner : before.command().commands) {
    if (!inner.about.empty()) known.push_back(inner.name);
  }
  for (const auto& [other, name] : kOtherNames) {
    if ((word == other || word + "s" == other) && std::ranges::count(known, name) > 0) return name;
  }
  return nearest(word, known);
}

}  // namespace

std::string formatExamples(const std::string& program, const Command& command) {
  std::string text;
  for (const Example& example : command.examples) {
    text += fmt::format("\n  # {}\n  {} {}", example.about, program, example.words);
  }
  return text.empty() ? text : "Examples:" + text;
}

std::string nearest(const std::string& word, const Words& known) {
  const std::size_t letters = word.size() - std::min(word.find_first_not_of('-'), word.size());
  std::size_t fewest = letters > 4 ? 3 : 2;
  std::string best;
  for (const std::string& candidate : known) {
    const bool cutShort = letters >= 3 && candidate.starts_with(word);
    if (!cutShort && word.size() > candidate.size() + 2) continue;
    const std::size_t slips = cutShort ? 1 : slipsBetween(word, candidate);
    if (slips < fewest) std::tie(fewest, best) = std::pair(slips, candidate);
  }
  return best;
}

std::string suggestionFor(const Command& root, const Words& words) {
  Reading reading(root);
  for (const std::string& word : words) {
    const Reading before = reading;
    if (reading.take(word)) continue;
    const std::string meant = meantBy(before, word);
    return meant.empty() ? "" : fmt::format("Did you mean `{}`?\n", meant);
  }
  return "";
}

}  // namespace muster::cli
