#include "rules/template.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <span>

namespace muster::rules {
namespace {

using Step = Template::Step;
using Words = std::vector<std::string>;
// "." is the current value, and "$" the whole data.
using Scope = std::map<std::string, Json, std::less<>>;

constexpr std::size_t kDeepestBlock = 32;
constexpr const char* kSpaces = " \t\r\n";

Result<Words> wordsOf(const std::string& action) {
  static const RE2 kWord(R"re([\s,]*("[^"\\]*"|:=|\$\w*(?:\.\w+)*|(?:\.\w+)+|\.|\w+)[\s,]*)re");
  Words words;
  re2::StringPiece rest(action);
  for (std::string word; RE2::Consume(&rest, kWord, &word);) words.push_back(word);
  if (words.empty() || !rest.empty()) return Error{"muster does not support this action"};
  return words;
}

Result<> checkOperands(const Words& words, const std::vector<std::string_view>& fields) {
  static const std::map<std::string, std::size_t> kArguments{
      {"index", 2}, {"len", 1}, {"eq", 2}, {"ne", 2}, {"not", 1}};
  const auto function = words.empty() ? kArguments.end() : kArguments.find(words.front());
  const bool isCall = function != kArguments.end();
  if (words.size() != (isCall ? function->second + 1 : 1)) {
    return Error{"give one value, or one of index, len, eq, ne and not with its arguments"};
  }
  for (const std::string& word : std::span(words).subspan(isCall ? 1 : 0)) {
    if (!RE2::FullMatch(word, R"([."$].*|\d{1,9})")) return Error{word + " is not a value"};
    std::string field;
    if (RE2::PartialMatch(word, R"(^\$?\.(\w+))", &field) &&
        std::ranges::count(fields, field) == 0) {
      return Error{fmt::format("there is no .{}, only .{}", field, fmt::join(fields, ", ."))};
    }
  }
  return {};
}

Result<Step> readAction(const std::string& action, const std::vector<std::string_view>& fields) {
  auto words = wordsOf(action);
  if (!words) return words.error();
  Step step{.kind = Step::Kind::Print, .words = *std::move(words)};
  const std::string first = step.words.front();
  if (step.words.size() == 1 && (first == "else" || first == "end")) {
    return Step{.kind = first == "end" ? Step::Kind::End : Step::Kind::Else};
  }
  if (first == "if" || first == "range") {
    step.kind = first == "if" ? Step::Kind::If : Step::Kind::Range;
    step.words.erase(step.words.begin());
  }
  const auto assignment = std::ranges::find(step.words, ":=");
  if (step.kind == Step::Kind::Range && assignment != step.words.end()) {
    step.variables.assign(step.words.begin(), assignment);
    step.words.erase(step.words.begin(), assignment + 1);
  }
  if (const auto valid = checkOperands(step.words, fields); !valid) return valid.error();
  return step;
}

Result<> linkBlocks(std::vector<Step>& steps) {
  std::vector<Step*> open;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step::Kind kind = steps[i].kind;
    if (kind == Step::Kind::If || kind == Step::Kind::Range) open.push_back(&steps[i]);
    if (open.size() > kDeepestBlock) return Error{"blocks are nested too deeply"};
    if (kind != Step::Kind::Else && kind != Step::Kind::End) continue;
    if (open.empty()) return Error{"<<else>> or <<end>> belongs to no block"};
    if (open.back()->middle == 0) open.back()->middle = i;
    if (kind == Step::Kind::Else) continue;
    open.back()->end = i;
    open.pop_back();
  }
  return open.empty() ? Result<>() : Error{"<<end>> is missing"};
}

bool holds(const Json& value) {
  return isTrue(value) || asInteger(value).value_or(0) != 0 || !asText(value).empty() ||
         !items(value).empty() || !members(value).empty();
}

Json operand(std::string_view word, const Scope& scope) {
  if (word.front() == '"') return Json(word.substr(1, word.size() - 2));
  if (word.front() != '.' && word.front() != '$') return Json(std::stoi(std::string(word)));
  std::size_t dot = word.find('.');
  const auto root = scope.find(dot == 0 ? std::string_view(".") : word.substr(0, dot));
  if (root == scope.end()) return nullptr;
  const Json* value = &root->second;
  while (dot != std::string_view::npos && dot + 1 < word.size()) {
    word.remove_prefix(dot + 1);
    dot = word.find('.');
    value = &at(*value, word.substr(0, dot));
  }
  return *value;
}

Json evaluate(const Words& words, const Scope& scope) {
  if (words.size() == 1) return operand(words.front(), scope);
  const std::string& function = words.front();
  const Json first = operand(words[1], scope);
  if (function == "not") return Json(!holds(first));
  if (function == "len") {
    return Json(static_cast<std::int64_t>(items(first).size() + members(first).size() +
                                          asText(first).size()));
  }
  const Json second = operand(words[2], scope);
  if (function != "index") return Json((first == second) == (function == "eq"));
  if (second.is_string()) return at(first, asText(second));
  const auto position = static_cast<std::size_t>(asInteger(second).value_or(-1));
  return position < items(first).size() ? items(first)[position] : Json();
}

std::string printed(const Json& value) {
  if (value.is_string() || value.is_null()) return std::string(asText(value));
  if (!value.is_array()) return serialize(value);
  Words parts;
  for (const Json& item : items(value)) parts.push_back(printed(item));
  return fmt::format("[{}]", fmt::join(parts, " "));
}

std::string run(const std::vector<Step>& steps, std::size_t from, std::size_t to,
                const Scope& scope) {
  std::string out;
  for (std::size_t i = from; i < to; ++i) {
    const Step& step = steps[i];
    if (step.kind == Step::Kind::Text) out += step.words.front();
    if (step.kind == Step::Kind::Print) out += printed(evaluate(step.words, scope));
    if (step.kind != Step::Kind::If && step.kind != Step::Kind::Range) continue;
    const Json value = evaluate(step.words, scope);
    const auto visit = [&](const Json& key, const Json& item) {
      Scope inner = scope;
      inner["."] = item;
      if (!step.variables.empty()) inner[step.variables.front()] = key;
      if (!step.variables.empty()) inner[step.variables.back()] = item;
      out += run(steps, i + 1, step.middle, inner);
    };
    if (!holds(value)) {
      out += run(steps, step.middle + 1, step.end, scope);
    } else if (step.kind == Step::Kind::If) {
      out += run(steps, i + 1, step.middle, scope);
    } else {
      std::int64_t position = 0;
      for (const Json& item : items(value)) visit(Json(position++), item);
      for (const auto& [key, item] : asStringMap(value)) visit(Json(key), Json(item));
    }
    i = step.end;
  }
  return out;
}

}  // namespace

Result<Template> Template::parse(std::string_view text,
                                 const std::vector<std::string_view>& fields) {
  Template parsed;
  while (!text.empty()) {
    const std::size_t open = text.find("<<");
    parsed.steps_.push_back({.words = {std::string(text.substr(0, open))}});
    if (open == std::string_view::npos) break;
    const std::size_t close = text.find(">>", open);
    if (close == std::string_view::npos) return Error{"<< is not closed by >>"};
    std::string action(text.substr(open + 2, close - open - 2));
    text.remove_prefix(close + 2);
    if (action.starts_with("- ")) {
      std::string& before = parsed.steps_.back().words.front();
      before.erase(before.find_last_not_of(kSpaces) + 1);
      action.erase(0, 2);
    }
    if (action.ends_with(" -")) {
      text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
      action.erase(action.size() - 2);
    }
    if (action.starts_with("/*") && action.ends_with("*/")) continue;
    auto step = readAction(action, fields);
    if (!step) return Error{fmt::format("in <<{}>>: {}", action, step.error().message)};
    parsed.steps_.push_back(*std::move(step));
  }
  if (const auto linked = linkBlocks(parsed.steps_); !linked) return linked.error();
  return parsed;
}

std::string Template::render(const Json& data) const {
  Scope scope;
  scope["."] = scope["$"] = data;
  return run(steps_, 0, steps_.size(), scope);
}

}  // namespace muster::rules
