#include "survey/pruning_parser.h"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>

namespace muster::survey {
namespace {

// NOLINTBEGIN(readability-identifier-naming): Boost.JSON names the members of a handler.
class Pruner {
 public:
  using Text = boost::json::string_view;
  using Code = boost::json::error_code;

  static constexpr std::size_t max_object_size = JsonObject::max_size();
  static constexpr std::size_t max_array_size = JsonArray::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();

  explicit Pruner(Unwanted unwanted) : unwanted_(unwanted) {}

  void begin(boost::json::storage_ptr storage) {
    values_.reset(std::move(storage));
    skipped_ = 0;
    skipNext_ = false;
  }
  Json release() { return values_.release(); }

  bool on_document_begin(Code&) { return true; }
  bool on_document_end(Code&) { return true; }
  bool on_comment_part(Text, Code&) { return true; }
  bool on_comment(Text, Code&) { return true; }
  bool on_number_part(Text, Code&) { return true; }

  bool on_object_begin(Code&) { return open(); }
  bool on_array_begin(Code&) { return open(); }
  bool on_object_end(std::size_t size, Code&) {
    return close([&] { values_.push_object(size); });
  }
  bool on_array_end(std::size_t size, Code&) {
    return close([&] { values_.push_array(size); });
  }

  // A name that two pieces share is kept.
  bool on_key(Text rest, std::size_t size, Code&) {
    return keep([&] {
      values_.push_key(rest);
      skipNext_ = unwanted_ != nullptr && rest.size() == size && unwanted_(rest);
    });
  }
  bool on_key_part(Text part, std::size_t, Code&) {
    return keep([&] { values_.push_chars(part); });
  }
  bool on_string_part(Text part, std::size_t size, Code& code) {
    return on_key_part(part, size, code);
  }
  bool on_string(Text rest, std::size_t, Code&) {
    return keep([&] { values_.push_string(rest); });
  }
  bool on_int64(std::int64_t number, Text, Code&) {
    return keep([&] { values_.push_int64(number); });
  }
  bool on_uint64(std::uint64_t number, Text, Code&) {
    return keep([&] { values_.push_uint64(number); });
  }
  bool on_double(double number, Text, Code&) {
    return keep([&] { values_.push_double(number); });
  }
  bool on_bool(bool flag, Code&) {
    return keep([&] { values_.push_bool(flag); });
  }
  bool on_null(Code&) {
    return keep([&] { values_.push_null(); });
  }

 private:
  template <class Push>
  bool keep(Push push) {
    if (skipped_ == 0) push();
    return true;
  }

  bool open() {
    if (skipped_ > 0 || skipNext_) ++skipped_;
    return true;
  }

  template <class Push>
  bool close(Push push) {
    skipNext_ = false;
    if (skipped_ == 0) {
      push();
    } else if (--skipped_ == 0) {
      values_.push_null();
    }
    return true;
  }

  Unwanted unwanted_;
  boost::json::value_stack values_;
  // How many lists and maps are open that are left out.
  std::size_t skipped_ = 0;
  bool skipNext_ = false;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

struct PruningParser::Impl : boost::json::basic_parser<Pruner> {
  using basic_parser::basic_parser;
};

PruningParser::PruningParser(Unwanted unwanted)
    : impl_(std::make_unique<Impl>(boost::json::parse_options{.max_depth = 256}, unwanted)) {}

PruningParser::~PruningParser() = default;

void PruningParser::begin(boost::json::storage_ptr storage) {
  impl_->reset();
  impl_->handler().begin(std::move(storage));
}

Result<bool> PruningParser::feed(std::string_view& text) {
  boost::json::error_code failure;
  const std::size_t used = impl_->write_some(true, text.data(), text.size(), failure);
  if (failure) return Error{failure.message()};
  text.remove_prefix(used);
  return impl_->done();
}

Json PruningParser::release() {
  return impl_->handler().release();
}

}  // namespace muster::survey
