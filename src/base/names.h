#pragma once

#include <string_view>

namespace muster {

// The forms that Kubernetes demands of names.
bool isDnsLabel(std::string_view text);
bool isDnsSubdomain(std::string_view text);
// A label key or resource name: an optional DNS subdomain and a slash, then a name.
bool isQualifiedName(std::string_view text);
bool isLabelValue(std::string_view text);

}  // namespace muster
