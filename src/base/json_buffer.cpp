#include "base/json_buffer.h"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

namespace muster {
namespace {

Result<Json> parseInto(boost::json::storage_ptr storage, std::string_view text,
                       std::size_t deepest) {
  boost::json::parse_options options;
  options.max_depth = deepest;
  boost::json::error_code failure;
  Json tree = boost::json::parse(text, failure, std::move(storage), options);
  if (failure == boost::json::error::too_deep) {
    return Error{"the JSON is nested deeper than " + std::to_string(deepest) + " levels"};
  }
  if (failure) return Error{"invalid JSON: " + failure.message()};
  return tree;
}

}  // namespace

Result<Json> parseStoredJson(std::string_view text) {
  return parseInto({}, text, kDeepestStored);
}

Result<Json> parseIntoOneBuffer(std::string_view text, std::size_t deepest) {
  namespace json = boost::json;
  return parseInto(json::make_shared_resource<json::monotonic_resource>(2 * text.size()), text,
                   deepest);
}

}  // namespace muster
