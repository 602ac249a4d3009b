#include "survey/object_stream.h"

#include <fmt/format.h>

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <future>

#include "base/scan.h"
#include "base/yaml.h"

namespace muster::survey {
namespace {

const Error kCutShort{"it ends in the middle of a list; save it again"};

Result<> emitObject(Json& object, const ObjectSink& sink) {
  if (asText(at(object, "kind")) == "Status") {
    return Error{
        fmt::format("it holds an error of the API server: {}", asText(at(object, "message")))};
  }
  if (asText(at(object, "kind")).empty() || !at(object, "metadata").is_object()) {
    return Error{
        "it holds something other than Kubernetes objects; give the output of "
        "`kubectl get -o json` or `-o yaml`"};
  }
  sink.object(object);
  return {};
}

// The items of a PodList and its kin do not say what they are.
Result<> emitItem(Json& item, const Json& head, const ObjectSink& sink) {
  const std::string_view list = asText(at(head, "kind"));
  if (item.is_object() && at(item, "kind").is_null() && list.ends_with("List")) {
    ensure(item, "kind") = list.substr(0, list.size() - 4);
    ensure(item, "apiVersion") = asText(at(head, "apiVersion"));
  }
  return emitObject(item, sink);
}

// `streamed` of its items have been emitted already.
Result<> emitDocument(Json& document, std::size_t streamed, const ObjectSink& sink) {
  if (document.is_array()) document = JsonObject{{"kind", "List"}, {"items", std::move(document)}};
  if (!members(document).contains("items")) return emitObject(document, sink);
  // kubectl prints the kind after the items.
  if (asText(at(document, "kind")).empty()) return kCutShort;
  Json list = std::move(ensure(document, "items"));
  for (std::size_t i = 0; i < items(list).size(); ++i) {
    if (auto emitted = emitItem(list.get_array()[i], document, sink); !emitted) return emitted;
  }
  sink.listEnded(document, streamed + items(list).size());
  return {};
}

// Walks the outermost object by hand, and leaves each value within it to the parser.
class JsonStream {
 public:
  JsonStream(const Chunks& next, const ObjectSink& sink)
      : next_(next), sink_(sink), parser_(sink.unwanted) {}

  Result<> read() {
    while (peek() != 0) {
      items_ = 0;
      Json head;
      auto read =
          peek() == '[' ? readItems(head = JsonObject{{"kind", "List"}}) : readMembers(head);
      if (read) read = emitDocument(head, items_, sink_);
      if (!read) return read;
    }
    return {};
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

  struct Batch {
    std::vector<unsigned char> buffer = std::vector<unsigned char>(2 * kBatchBytes);
    boost::json::monotonic_resource arena{buffer.data(), buffer.size()};
    std::vector<Json> items;
    // How the list ended, if it did.
    std::optional<Result<>> end;
  };

  // The next character that is not space, or 0 at the end.
  char peek() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.empty()) return rest_.front() == 0 ? '?' : rest_.front();
      if (rest_ = next_(); rest_.empty()) return 0;
    }
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Error malformed(std::string_view why = "syntax error") {
    if (peek() == 0) return kCutShort;
    return {fmt::format("invalid JSON after {} items: {}", items_, why)};
  }

  Result<Json> value(boost::json::storage_ptr storage = {}) {
    parser_.begin(std::move(storage));
    for (bool whole = false; !whole;) {
      if (rest_.empty()) rest_ = next_();
      if (rest_.empty()) return kCutShort;
      const std::size_t offered = rest_.size();
      const Result<bool> fed = parser_.feed(rest_);
      parsedBytes_ += offered - rest_.size();
      if (!fed) return malformed(fed.error().message);
      whole = *fed;
    }
    return parser_.release();
  }

  Result<> readMembers(Json& head) {
    head.emplace_object();
    if (!take('{')) return malformed();
    if (take('}')) return {};
    do {
      const auto name = value();
      if (!name) return name.error();
      if (!name->is_string() || !take(':')) return malformed();
      if (asText(*name) == "items" && peek() == '[') {
        if (auto read = readItems(head); !read) return read;
        continue;
      }
      auto member = value();
      if (!member) return member.error();
      ensure(head, asText(*name)) = *std::move(member);
    } while (take(','));
    return take('}') ? Result<>() : malformed();
  }

  Result<> readItems(Json& head) {
    ensure(head, "items").emplace_array();
    take('[');
    if (take(']')) return {};
    Batch* current = &batches_.front();
    Batch* next = &batches_.back();
    for (fill(*current);; std::swap(current, next)) {
      // Parsing takes as long as using the items, so another thread keeps one batch ahead.
      std::future<void> ahead;
      if (!current->end) ahead = std::async([this, next] { fill(*next); });
      for (Json& item : current->items) {
        if (auto emitted = emitItem(item, head, sink_); !emitted) return emitted;
      }
      if (current->end) return *current->end;
      ahead.get();
    }
  }

  void fill(Batch& batch) {
    batch.items.clear();
    batch.arena.release();
    batch.end.reset();
    for (parsedBytes_ = 0; !batch.end && parsedBytes_ < kBatchBytes;) {
      auto item = value(&batch.arena);
      if (!item) {
        batch.end = item.error();
        return;
      }
      batch.items.push_back(*std::move(item));
      ++items_;
      if (!take(',')) batch.end = take(']') ? Result<>() : malformed();
    }
  }

  const Chunks& next_;
  const ObjectSink& sink_;
  std::string_view rest_;
  std::size_t items_ = 0;
  std::size_t parsedBytes_ = 0;
  std::array<Batch, 2> batches_;
  PruningParser parser_;
};

// kubectl starts each item of a list with "- " at the margin, and indents all within it.
class YamlStream {
 public:
  explicit YamlStream(const ObjectSink& sink) : sink_(sink) {}

  // With its line break, if it has one.
  Result<> addLine(std::string_view line) {
    ++lines_;
    takePrefix(line, "\xEF\xBB\xBF");
    const bool startsItem = inItems_ && line.starts_with("- ");
    const bool atMargin = line.find_first_of(" \t\r\n#") != 0;
    if (atMargin) {
      if (auto ended = endItem(); !ended) return ended;
      inItems_ = startsItem || line == "items:\n" || line == "items:\r\n";
    }
    if (line.starts_with("---")) {
      if (auto ended = endDocument(); !ended) return ended;
    }
    if (startsItem) itemLine_ = lines_;
    std::string& text = startsItem || !item_.empty() ? item_ : head_;
    text += line;
    return text.size() <= kLargestWhole ? Result<>() : tooLarge();
  }

  Result<> endDocument() {
    if (auto ended = endItem(); !ended) return ended;
    auto documents = parseYaml(std::exchange(head_, {}));
    if (!documents) {
      return Error{fmt::format("in the document that ends at line {}, {}", lines_,
                               documents.error().message)};
    }
    for (YamlDocument& document : *documents) {
      if (auto emitted = emitDocument(document.value, items_, sink_); !emitted) return emitted;
    }
    items_ = 0;
    return {};
  }

  static Error tooLarge() {
    return {
        fmt::format("it has more than {} MiB of YAML that is not laid out as kubectl does it; "
                    "use `kubectl get -o json`",
                    kLargestWhole >> 20)};
  }

 private:
  Result<> endItem() {
    if (item_.empty()) return {};
    auto parsed = parseYaml(std::exchange(item_, {}));
    if (!parsed)
      return Error{fmt::format("in the item at line {}, {}", itemLine_, parsed.error().message)};
    ++items_;
    return emitObject(parsed->front().value.as_array().front(), sink_);
  }

  const ObjectSink& sink_;
  std::string head_;
  std::string item_;
  bool inItems_ = false;
  std::size_t items_ = 0;
  std::size_t lines_ = 0;
  std::size_t itemLine_ = 0;
};

}  // namespace

Result<> streamJson(const Chunks& next, const ObjectSink& sink) {
  return JsonStream(next, sink).read();
}

Result<> streamYaml(const Chunks& next, const ObjectSink& sink) {
  YamlStream stream(sink);
  std::string line;
  for (std::string_view chunk = next(); !chunk.empty(); chunk = next()) {
    for (std::size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos;) {
      line += chunk.substr(0, end + 1);
      chunk.remove_prefix(end + 1);
      if (auto added = stream.addLine(line); !added) return added;
      line.clear();
    }
    line += chunk;
    if (line.size() > kLargestWhole) return YamlStream::tooLarge();
  }
  if (auto added = line.empty() ? Result<>() : stream.addLine(line); !added) return added;
  return stream.endDocument();
}

Result<> readWhole(std::string_view text, const ObjectSink& sink) {
  auto documents = parseYaml(text);
  if (!documents) return documents.error();
  for (YamlDocument& document : *documents) {
    if (auto emitted = emitDocument(document.value, 0, sink); !emitted) return emitted;
  }
  return {};
}

}  // namespace muster::survey
