#pragma once

#include <string_view>
#include <vector>

namespace muster {

// The forms that Kubernetes demands of names.
bool isDnsLabel(std::string_view text);
bool isDnsSubdomain(std::string_view text);
// A label key or resource name: an optional DNS subdomain and a slash, then a name.
bool isQualifiedName(std::string_view text);
bool isLabelValue(std::string_view text);

// The entries between commas, trimmed. Empty text has none.
std::vector<std::string_view> splitList(std::string_view text);

}  // namespace muster
