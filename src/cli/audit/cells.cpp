#include "cli/audit/cells.h"

namespace muster::cli {

std::string orDash(std::string text) {
  return text.empty() ? "-" : std::move(text);
}

std::string numberCell(const std::optional<std::int64_t>& number) {
  return number ? std::to_string(*number) : "?";
}

std::string countsCell(const insight::Devices& devices, const insight::Devices& names) {
  std::string text;
  for (const auto& entry : names) {
    text.append(text.empty() ? "" : ",")
        .append(std::to_string(insight::countOf(devices, entry.first)));
  }
  return orDash(std::move(text));
}

std::string countsCell(const std::optional<insight::Devices>& devices,
                       const insight::Devices& names) {
  return devices ? countsCell(*devices, names) : "?";
}

std::string namesCell(const insight::Devices& devices) {
  std::string text;
  for (const auto& entry : devices) text.append(text.empty() ? "" : ",").append(entry.first);
  return orDash(std::move(text));
}

std::string describeScope(const std::string& ns) {
  return ns.empty() ? "all namespaces" : "the namespace " + ns + "; -A looks in all";
}

}  // namespace muster::cli
