#include "sandbox/pod_script.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string_view>
#include <vector>

namespace muster::sandbox {
namespace {

std::vector<std::string_view> commandWords(const Json& container) {
  constexpr std::string_view kSeparators = " \t\r\n;&|()'\"";
  std::vector<std::string_view> words;
  for (const char* field : {"command", "args"}) {
    for (const Json& argument : items(at(container, field))) {
      const std::string_view text = asText(argument);
      std::size_t end = 0;
      for (std::size_t start = 0;
           (start = text.find_first_not_of(kSeparators, end)) != text.npos;) {
        end = text.find_first_of(kSeparators, start);
        words.push_back(text.substr(start, end - start));
      }
    }
  }
  return words;
}

// In seconds. Absent for "infinity" and for what only a shell could work out.
std::optional<double> sleepSeconds(std::string_view word) {
  double number = 0;
  const auto [end, failure] = std::from_chars(word.begin(), word.end(), number);
  if (failure != std::errc() || number < 0) return {};
  const std::string_view unit(end, word.end());
  if (unit.empty() || unit == "s") return number;
  if (unit == "m") return number * 60;
  if (unit == "h") return number * 3600;
  if (unit == "d") return number * 86400;
  return {};
}

std::optional<int> parseExitCode(std::string_view word) {
  int code = 0;
  const auto [end, failure] = std::from_chars(word.begin(), word.end(), code);
  if (failure != std::errc() || end != word.end() || code < 0 || code > 255) return {};
  return code;
}

PodScript readCommand(const Json& container) {
  constexpr double kAsGoodAsForEver = 1e9;
  const std::vector<std::string_view> words = commandWords(container);
  PodScript script;
  double seconds = 0;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "while" || words[i] == "until") return {};
    if (words[i] == "sleep" || words[i].ends_with("/sleep")) {
      seconds += sleepSeconds(words[i + 1]).value_or(kAsGoodAsForEver);
      if (seconds < kAsGoodAsForEver) {
        script.runTime = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
      } else {
        return {};
      }
    } else if (const auto code = parseExitCode(words[i + 1]); code && words[i] == "exit") {
      return {.runTime = script.runTime.value_or(Duration(0)), .exitCode = *code};
    }
  }
  return script;
}

std::optional<Duration> parseScriptTime(std::string_view text) {
  constexpr std::chrono::years kLongest(100);
  const auto duration = parseDuration(text);
  if (!duration || *duration < Duration(0)) return {};
  return std::min<Duration>(*duration, kLongest);
}

Error badAnnotation(std::string_view name, std::string_view value, std::string_view wanted) {
  return {fmt::format("the annotation {} is \"{}\"; give {}", name, value, wanted)};
}

Result<PodScript> applyAnnotations(PodScript script, const Json& pod) {
  for (const auto& [name, value] : asStringMap(at(pod, "metadata", "annotations"))) {
    if (name == annotations::kRunTime || name == annotations::kTerminationTime) {
      const auto time = parseScriptTime(value);
      if (!time) return badAnnotation(name, value, "a duration such as 30s");
      if (name == annotations::kRunTime) script.runTime = time;
      if (name == annotations::kTerminationTime) script.terminationTime = *time;
    } else if (name == annotations::kExitCode) {
      const auto code = parseExitCode(value);
      if (!code) return badAnnotation(name, value, "a number from 0 to 255");
      script.exitCode = *code;
    } else if (name == annotations::kReady) {
      if (value != "true" && value != "false") return badAnnotation(name, value, "true or false");
      script.ready = value == "true";
    }
  }
  return script;
}

}  // namespace

Result<PodScript> readScript(const Json& pod) {
  PodScript script;
  for (const Json& container : items(at(pod, "spec", "containers"))) {
    const PodScript own = readCommand(container);
    script.runTime = std::max(script.runTime, own.runTime);
    script.exitCode = std::max(script.exitCode, own.exitCode);
  }
  return applyAnnotations(script, pod);
}

}  // namespace muster::sandbox
