#include "base/yaml/tokens.h"

#include <yaml.h>

#include <algorithm>
#include <boost/json/stream_parser.hpp>
#include <map>
#include <memory>

#include "base/encoding.h"
#include "base/scan.h"
#include "base/yaml/scalar.h"

namespace muster::yaml {
namespace {

// Appends tokens and keeps their `end`. That stays 0 while a node is open.
struct TokenWriter {
  Tokens tokens;
  std::vector<std::size_t> unclosed;

  void leaf(Token token) {
    token.end = tokens.size() + 1;
    tokens.push_back(std::move(token));
  }
  void open(Token::Kind kind, int line) {
    unclosed.push_back(tokens.size());
    tokens.push_back({.kind = kind, .line = line});
  }
  void close() {
    tokens[unclosed.back()].end = tokens.size();
    unclosed.pop_back();
  }
};

std::string_view viewOf(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Result<Token> scalarToken(const yaml_event_t& event, int line) {
  const auto& scalar = event.data.scalar;
  const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  const std::string_view tag = viewOf(scalar.tag);
  if (tag == "tag:yaml.org,2002:binary") {
    const auto bytes = decodeBase64(text);
    if (!bytes) return errorAt(line, "a !!binary value must be base64");
    return Token{.line = line, .scalar = Json(*bytes)};
  }
  const bool plain = tag.empty() && scalar.style == YAML_PLAIN_SCALAR_STYLE;
  const bool typed =
      tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
  if (!plain && !typed) return Token{.line = line, .scalar = Json(text)};

  auto value = resolveScalar(text);
  if (!value) return errorAt(line, quoteExcerpt(text) + " is not a finite number; quote it");
  if (typed && value->is_string()) {
    return errorAt(line, quoteExcerpt(text) + " is not of the type that its tag names");
  }
  const auto kind = text == "<<" ? Token::Kind::MergeKey : Token::Kind::Scalar;
  return Token{.kind = kind, .line = line, .scalar = *std::move(value)};
}

class EventReader {
 public:
  Result<> add(const yaml_event_t& event) {
    const int line = static_cast<int>(event.start_mark.line) + 1;
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT: anchors_.clear(); return {};
      case YAML_MAPPING_START_EVENT:
        return open(Token::Kind::Mapping, event.data.mapping_start.anchor, line);
      case YAML_SEQUENCE_START_EVENT:
        return open(Token::Kind::List, event.data.sequence_start.anchor, line);
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT: writer_.close(); return {};
      case YAML_SCALAR_EVENT: return addScalar(event, line);
      case YAML_ALIAS_EVENT: return addAlias(viewOf(event.data.alias.anchor), line);
      default: return {};
    }
  }

  Tokens take() { return std::move(writer_.tokens); }

 private:
  void nameNextToken(const yaml_char_t* anchor) {
    if (anchor != nullptr) anchors_[std::string(viewOf(anchor))] = writer_.tokens.size();
  }

  Result<> open(Token::Kind kind, const yaml_char_t* anchor, int line) {
    // libyaml's time grows with the square of the depth, so this cannot wait for the last token.
    if (writer_.unclosed.size() >= kDeepestNesting) return nestedTooDeeply(line);
    nameNextToken(anchor);
    writer_.open(kind, line);
    return {};
  }

  Result<> addScalar(const yaml_event_t& event, int line) {
    auto token = scalarToken(event, line);
    if (!token) return token.error();
    nameNextToken(event.data.scalar.anchor);
    writer_.leaf(*std::move(token));
    return {};
  }

  Result<> addAlias(std::string_view name, int line) {
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      return errorAt(line, "no anchor named " + quoteExcerpt(name) + " comes before this alias");
    }
    if (writer_.tokens[anchor->second].end == 0) {
      return errorAt(line, "the anchor " + quoteExcerpt(name) + " contains itself");
    }
    writer_.leaf({.kind = Token::Kind::Alias, .line = line, .target = anchor->second});
    return {};
  }

  TokenWriter writer_;
  std::map<std::string, std::size_t, std::less<>> anchors_;
};

Error syntaxError(const yaml_parser_t& parser, std::string_view text) {
  std::string problem = parser.problem != nullptr ? parser.problem : "out of memory";
  if (parser.error == YAML_READER_ERROR) {
    const std::string_view before = text.substr(0, parser.problem_offset);
    return errorAt(static_cast<int>(std::count(before.begin(), before.end(), '\n')) + 1,
                   problem + "; the file must be text in UTF-8 or UTF-16");
  }
  if (parser.context != nullptr) {
    problem += fmt::format(" {} from line {}", parser.context, parser.context_mark.line + 1);
  }
  return errorAt(static_cast<int>(parser.problem_mark.line) + 1, problem);
}

constexpr std::string_view kJsonSpace = " \t\r\n";

bool isJsonSeries(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = kDeepestNesting;
  boost::json::stream_parser parser({}, options);
  for (;;) {
    const std::size_t start = text.find_first_not_of(kJsonSpace);
    if (start == std::string_view::npos) return true;
    if (text[start] != '{' && text[start] != '[') return false;
    boost::json::error_code failure;
    parser.reset();
    text.remove_prefix(parser.write_some(text, failure));
    if (failure || !parser.done()) return false;
  }
}

// The length of the string, number or literal that starts valid JSON text.
std::size_t jsonScalarLength(std::string_view text) {
  if (text.front() != '"') return text.find_first_of(",]} \t\r\n");
  std::size_t length = 1;
  while (text[length] != '"') length += text[length] == '\\' ? 2 : 1;
  return length + 1;
}

}  // namespace

Result<Tokens> tokenizeYaml(std::string_view text) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return syntaxError(parser, text);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
  EventReader reader;
  for (bool ended = false; !ended;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) return syntaxError(parser, text);
    ended = event.type == YAML_STREAM_END_EVENT;
    const Result<> added = reader.add(event);
    yaml_event_delete(&event);
    if (!added) return added.error();
  }
  return reader.take();
}

std::optional<Tokens> tokenizeJson(std::string_view text) {
  if (!isJsonSeries(text)) return std::nullopt;
  TokenWriter writer;
  int line = 1;
  while (!text.empty()) {
    std::size_t length = 1;
    switch (text.front()) {
      case '{': writer.open(Token::Kind::Mapping, line); break;
      case '[': writer.open(Token::Kind::List, line); break;
      case '}':
      case ']': writer.close(); break;
      case '\n': ++line; break;
      case ' ':
      case '\t':
      case '\r':
      case ',':
      case ':': break;
      default:
        length = jsonScalarLength(text);
        auto scalar = parseJson(text.substr(0, length));
        if (!scalar) return std::nullopt;
        writer.leaf({.line = line, .scalar = *std::move(scalar)});
    }
    text.remove_prefix(length);
  }
  return std::move(writer.tokens);
}

}  // namespace muster::yaml
