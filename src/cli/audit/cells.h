#pragma once

#include <optional>
#include <string>

#include "insight/audit/devices.h"

// The cells of tables about GPUs. A question mark is what could not be read.
namespace muster::cli {

std::string orDash(std::string text);
std::string numberCell(const std::optional<std::int64_t>& number);
std::string namesCell(const insight::Devices& devices);
// In the order of the names in the cell beside it.
std::string countsCell(const insight::Devices& devices, const insight::Devices& names);
std::string countsCell(const std::optional<insight::Devices>& devices,
                       const insight::Devices& names);
// Where a command has looked. `ns` is empty for all namespaces.
std::string describeScope(const std::string& ns);

}  // namespace muster::cli
