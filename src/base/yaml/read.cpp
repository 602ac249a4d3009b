#include <algorithm>
#include <set>

#include "base/scan.h"
#include "base/yaml.h"
#include "base/yaml/tokens.h"
#include "base/yaml/utf8.h"

namespace muster::yaml {
namespace {

// Turns tokens into documents, following aliases and merges.
class Composer {
 public:
  Composer(const Tokens& tokens, bool strict, std::size_t fileSize)
      : tokens_(tokens), strict_(strict), budget_(kBaseBudget + kBudgetPerByte * fileSize) {}

  Result<YamlDocument> document(std::size_t index) {
    YamlDocument document;
    lines_ = &document.lines;
    document.lines[""] = tokens_[index].line;
    if (auto composed = compose(document.value, index, {}); !composed) return composed.error();
    return document;
  }

 private:
  // Bounds, roughly in bytes, what a small file can grow to through aliases or long paths.
  static constexpr std::size_t kBaseBudget = 16 << 20;
  static constexpr std::size_t kBudgetPerByte = 100;
  static constexpr std::size_t kCostOfNode = 64;
  // However large the file is.
  static constexpr std::size_t kAliasBudget = 64 << 20;

  struct Place {
    std::string path;
    std::size_t depth = 0;
    // It is part of what an alias repeats.
    bool repeated = false;
  };

  std::size_t followAlias(std::size_t index) const {
    return tokens_[index].kind == Token::Kind::Alias ? tokens_[index].target : index;
  }

  Result<> spend(const Token& token, const Place& place) {
    if (place.depth > kDeepestNesting) return nestedTooDeeply(token.line);
    const std::size_t cost = kCostOfNode + place.path.size() + asText(token.scalar).size();
    if (cost > budget_ || (place.repeated && cost > aliasBudget_)) {
      return errorAt(token.line, "the file expands too far; use fewer aliases or less nesting");
    }
    budget_ -= cost;
    if (place.repeated) aliasBudget_ -= cost;
    return {};
  }

  Result<> compose(Json& value, std::size_t index, const Place& place) {
    const Token& token = tokens_[index];
    if (token.kind == Token::Kind::Alias) {
      return compose(value, token.target, {place.path, place.depth, true});
    }
    if (auto spent = spend(token, place); !spent) return spent;
    if (token.kind == Token::Kind::Mapping) return addMembers(value.emplace_object(), index, place);
    if (token.kind == Token::Kind::List) return addItems(value.emplace_array(), index, place);
    value = token.scalar;
    return {};
  }

  Result<> addItems(JsonArray& list, std::size_t index, const Place& place) {
    for (std::size_t item = index + 1; item < tokens_[index].end; item = tokens_[item].end) {
      const Place inner{fmt::format("{}[{}]", place.path, list.size()), place.depth + 1,
                        place.repeated};
      (*lines_)[inner.path] = tokens_[item].line;
      if (auto added = compose(list.emplace_back(nullptr), item, inner); !added) return added;
    }
    return {};
  }

  Result<std::string> keyAt(std::size_t index) const {
    const Json& key = tokens_[followAlias(index)].scalar;
    if (key.is_null()) return errorAt(tokens_[index].line, "a key must be a string; quote it");
    if (key.is_double()) return fmt::format("{}", key.get_double());
    return key.is_string() ? std::string(asText(key)) : muster::serialize(key);
  }

  Result<> addMembers(JsonObject& object, std::size_t index, const Place& place) {
    std::set<std::string> given;
    for (std::size_t key = index + 1; key < tokens_[index].end;) {
      const std::size_t value = tokens_[key].end;
      auto added = tokens_[key].kind == Token::Kind::MergeKey
                       ? merge(object, value, place)
                       : addMember(object, key, place, given);
      if (!added) return added;
      key = tokens_[value].end;
    }
    return {};
  }

  Result<> addMember(JsonObject& object, std::size_t key, const Place& place,
                     std::set<std::string>& given) {
    const auto name = keyAt(key);
    if (!name) return name.error();
    const int line = tokens_[key].line;
    if (strict_ && !given.insert(*name).second) {
      return errorAt(line, "the key " + quoteExcerpt(*name) + " is given twice; remove one");
    }
    const Place inner{place.path.empty() ? *name : place.path + '.' + *name, place.depth + 1,
                      place.repeated};
    (*lines_)[inner.path] = line;
    return compose(object[*name], tokens_[key].end, inner);
  }

  // As in kubectl, a merge replaces the keys written above it, and the first of a list wins.
  Result<> merge(JsonObject& object, std::size_t index, const Place& place) {
    std::vector<std::size_t> sources;
    if (tokens_[index].kind != Token::Kind::List) {
      sources.push_back(index);
    } else {
      for (std::size_t item = index + 1; item < tokens_[index].end; item = tokens_[item].end) {
        sources.push_back(item);
      }
    }
    std::reverse(sources.begin(), sources.end());
    const Place inner{place.path, place.depth + 1, true};
    if (auto spent = spend(tokens_[index], inner); !spent) return spent;
    for (const std::size_t source : sources) {
      const std::size_t mapping = followAlias(source);
      if (tokens_[mapping].kind != Token::Kind::Mapping) {
        return errorAt(tokens_[source].line, "<< takes a mapping or a list of mappings");
      }
      if (auto spent = spend(tokens_[source], inner); !spent) return spent;
      if (auto added = addMembers(object, mapping, inner); !added) return added;
    }
    return {};
  }

  const Tokens& tokens_;
  bool strict_;
  std::size_t budget_;
  std::size_t aliasBudget_ = kAliasBudget;
  std::map<std::string, int, std::less<>>* lines_ = nullptr;
};

Result<Tokens> tokenize(std::string_view bytes) {
  const auto text = toUtf8(bytes);
  if (!text) return text.error();
  if (auto tokens = tokenizeJson(*text)) return *std::move(tokens);
  return tokenizeYaml(*text);
}

}  // namespace
}  // namespace muster::yaml

namespace muster {

Result<std::vector<YamlDocument>> parseYaml(std::string_view text, bool strict) {
  const auto tokens = yaml::tokenize(text);
  if (!tokens) return tokens.error();
  yaml::Composer composer(*tokens, strict, text.size());
  std::vector<YamlDocument> documents;
  for (std::size_t index = 0; index < tokens->size(); index = (*tokens)[index].end) {
    auto document = composer.document(index);
    if (!document) return document.error();
    if (!document->value.is_null()) documents.push_back(*std::move(document));
  }
  return documents;
}

}  // namespace muster
