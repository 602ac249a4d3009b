#include <fmt/format.h>
#include <yaml.h>

#include "base/encoding.h"
#include "base/scan.h"
#include "base/yaml.h"
#include "base/yaml/scalar.h"

namespace muster::yaml {
namespace {

// kubectl keeps dates, 1:30 and = as strings, but other readers of YAML 1.1 do not.
bool readsAsSomethingElse(std::string_view text) {
  const auto value = resolveScalar(text);
  if (!value || !value->is_string() || text == "<<" || text == "=") return true;
  return isDigit(text.front()) && text.find_first_of(":-") != std::string_view::npos &&
         text.find_first_not_of("0123456789:-+._TtZ ") == std::string_view::npos;
}

yaml_scalar_style_t styleFor(std::string_view text) {
  if (readsAsSomethingElse(text)) return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
  // A block that ends in blank lines would need a document end marker after it.
  const std::size_t last = text.find_last_not_of('\n');
  if (last == std::string_view::npos || text.size() - last > 2) {
    return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
  }
  // libyaml treats these as line breaks too, and other readers do not.
  for (const std::string_view lineBreak : {"\u0085", "\u2028", "\u2029"}) {
    if (text.find(lineBreak) != std::string_view::npos) return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
  }
  const bool oneLine = text.find('\n') == std::string_view::npos;
  return oneLine ? YAML_PLAIN_SCALAR_STYLE : YAML_LITERAL_SCALAR_STYLE;
}

class Emitter {
 public:
  Emitter() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_output(&emitter_, append, &text_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  std::string document(const Json& json) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    value(json);
    emit(yaml_document_end_event_initialize(&event_, 1));
    yaml_emitter_flush(&emitter_);
    return std::move(text_);
  }

 private:
  static int append(void* text, unsigned char* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  bool emit(int initialized) {
    return initialized != 0 && yaml_emitter_emit(&emitter_, &event_) != 0;
  }

  bool scalar(std::string_view text, yaml_scalar_style_t style, const char* tag = nullptr) {
    const int untagged = tag == nullptr ? 1 : 0;
    return emit(
        yaml_scalar_event_initialize(&event_, nullptr, reinterpret_cast<const yaml_char_t*>(tag),
                                     reinterpret_cast<const yaml_char_t*>(text.data()),
                                     static_cast<int>(text.size()), untagged, untagged, style));
  }

  void string(std::string_view text) {
    // libyaml refuses bytes that are not UTF-8.
    if (!scalar(text, styleFor(text))) {
      scalar(encodeBase64(text), YAML_PLAIN_SCALAR_STYLE, "tag:yaml.org,2002:binary");
    }
  }

  void value(const Json& json) {
    if (json.is_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1,
                                               YAML_BLOCK_MAPPING_STYLE));
      for (const auto& member : members(json)) {
        string(member.key());
        value(member.value());
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (json.is_array()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1,
                                                YAML_BLOCK_SEQUENCE_STYLE));
      for (const Json& item : items(json)) value(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (json.is_string()) {
      string(asText(json));
    } else if (const auto whole = asInteger(json)) {
      // Also a whole double, since that is how it would be read.
      scalar(fmt::to_string(*whole), YAML_PLAIN_SCALAR_STYLE);
    } else {
      scalar(json.is_double() ? fmt::to_string(json.get_double()) : muster::serialize(json),
             YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace
}  // namespace muster::yaml

namespace muster {

std::string toYaml(const Json& json) {
  return yaml::Emitter().document(json);
}

}  // namespace muster
