#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/output.h"

namespace muster::cli {

enum class Ink { Plain, Bold, Faint, Red, Green, Yellow, Cyan };

// What the standard output can show.
struct Terminal {
  // It is a terminal whose cursor can be moved.
  bool interactive = false;
  bool coloured = false;
  bool unicode = false;

  // Colour needs a terminal, and NO_COLOR unset or empty.
  static Terminal ofStdout();

  // `text` must be printable.
  std::string paint(std::string_view text, Ink ink) const;
  // As formatTable(), with the cells of one column painted.
  std::string table(const std::vector<Row>& rows, std::string_view heading,
                    const std::function<Ink(std::string_view cell)>& inkOf) const;
};

}  // namespace muster::cli
