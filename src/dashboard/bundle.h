#pragma once

#include <span>
#include <string_view>

namespace muster::dashboard {

struct BundledFile {
  std::string_view name;
  std::string_view content;
};

// The page's own files. web/embed.js generates this function as part of the build.
std::span<const BundledFile> bundledFiles();

}  // namespace muster::dashboard
