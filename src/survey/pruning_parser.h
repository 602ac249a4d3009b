#pragma once

#include <memory>
#include <string_view>

#include "base/json.h"

namespace muster::survey {

// Whether a list or map of that name is of no use.
using Unwanted = bool (*)(std::string_view member);

// Parses one JSON value after another, each from any number of pieces. It checks what is unwanted
// and builds no tree of it, but leaves a null.
class PruningParser {
 public:
  // `unwanted` may be null.
  explicit PruningParser(Unwanted unwanted);
  ~PruningParser();

  void begin(boost::json::storage_ptr storage);
  // Takes what belongs to the value off the text, and says whether the value is whole.
  Result<bool> feed(std::string_view& text);
  Json release();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::survey
