#pragma once

#include <filesystem>
#include <string_view>

#include "base/result.h"

namespace muster::sandbox {

// Looks in KUBEBUILDER_ASSETS, then in muster's cache, which it fills from conda-forge if need be.
Result<std::filesystem::path> findProgram(std::string_view name);

}  // namespace muster::sandbox
