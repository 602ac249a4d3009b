#include "promql/narrow.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace muster::promql {
namespace {

bool isWordPart(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == ':' || c == '.';
}

// PromQL's keywords ignore case.
bool isAmong(std::string_view word, std::initializer_list<std::string_view> keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) {
    return std::ranges::equal(word, keyword, [](char given, char lower) {
      return std::tolower(static_cast<unsigned char>(given)) == lower;
    });
  });
}

// Knows just enough of the grammar to tell a selector from a function, a keyword or a label list.
class Narrower {
 public:
  Narrower(std::string_view query, const Matchers& matchers, Duration maxAge)
      : rest_(query), matchers_(join(matchers)), maxAge_(maxAge) {}

  std::string run() {
    while (!rest_.empty()) step();
    return std::move(out_);
  }

 private:
  static std::size_t tokenLength(std::string_view text) {
    const char first = text.front();
    if (first == '#') return std::min(text.find('\n'), text.size());
    if (isWordPart(first)) return std::ranges::find_if_not(text, isWordPart) - text.begin();
    if (first != '"' && first != '\'' && first != '`') return 1;
    std::size_t end = 1;
    while (end < text.size() && text[end] != first)
      end += text[end] == '\\' && first != '`' ? 2 : 1;
    return std::min(end + 1, text.size());
  }

  static bool isBlank(std::string_view token) {
    return token.front() == '#' || std::isspace(static_cast<unsigned char>(token.front())) != 0;
  }

  std::string_view take() {
    const std::string_view token = rest_.substr(0, tokenLength(rest_));
    rest_.remove_prefix(token.size());
    return token;
  }

  // The next token that means something, or empty.
  std::string_view peek() const {
    for (std::string_view text = rest_; !text.empty();) {
      const std::string_view token = text.substr(0, tokenLength(text));
      if (!isBlank(token)) return token;
      text.remove_prefix(token.size());
    }
    return {};
  }

  std::string takeThrough(std::string_view last) {
    std::string text;
    for (std::string_view token; token != last && !rest_.empty();) text += token = take();
    return text;
  }

  void step() {
    if (rest_.front() == '{') return selector({});
    const std::string_view token = take();
    if (isBlank(token) || token == "(") {
      out_ += token;
      return;
    }
    const bool mayBeName = isMetricName(token) && peek() != "(" &&
                           !isAmong(peek(), {"by", "without"}) &&
                           !isAmong(token, {"and", "or", "unless", "atan2", "bool", "offset", "inf",
                                            "nan", "group_left", "group_right"});
    if (mayBeName) return selector(token);
    out_ += token;
    previous_ = token;
    if (token == "[") out_ += takeThrough("]");
    if (isAmong(token, {"by", "without", "on", "ignoring", "group_left", "group_right"}) &&
        peek() == "(") {
      out_ += takeThrough(")");
    }
  }

  void selector(std::string_view name) {
    std::string own = "}";
    if (peek() == "{") {
      takeThrough("{");
      own = takeThrough("}");
    }
    const std::string text =
        fmt::format("{}{{{}{}{}", name, matchers_, matchers_.empty() || own == "}" ? "" : ",", own);
    // These ask about the past, or about the sample itself.
    const bool exempt =
        isAmong(peek(), {"[", "@", "offset"}) || isAmong(previous_, {"timestamp", "absent"});
    previous_ = {};
    out_ += exempt || maxAge_ <= Duration(0)
                ? text
                : fmt::format("({0} and last_over_time({0}[{1}]))", text, durationText(maxAge_));
  }

  std::string_view rest_;
  std::string matchers_;
  Duration maxAge_;
  // The last token that was neither a selector nor an opening parenthesis.
  std::string_view previous_;
  std::string out_;
};

}  // namespace

std::string narrow(std::string_view query, const Matchers& matchers, Duration maxAge) {
  return Narrower(query, matchers, maxAge).run();
}

}  // namespace muster::promql
