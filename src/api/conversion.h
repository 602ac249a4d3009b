#pragma once

#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace muster::api {

// Converts an object of one of muster's kinds in place. A field that the target version lacks is
// lost. Only an unknown kind or version fails: the object need not be valid.
Result<> convert(Json& object, std::string_view apiVersion);

}  // namespace muster::api
