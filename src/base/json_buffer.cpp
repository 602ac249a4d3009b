#include "base/json_buffer.h"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

namespace muster {

Result<Json> parseIntoOneBuffer(std::string_view text, std::size_t deepest) {
  namespace json = boost::json;
  json::parse_options options;
  options.max_depth = deepest;
  json::error_code failure;
  Json tree =
      json::parse(text, failure,
                  json::make_shared_resource<json::monotonic_resource>(2 * text.size()), options);
  if (failure) return Error{"invalid JSON: " + failure.message()};
  return tree;
}

}  // namespace muster
