#pragma once

#include "base/json.h"

namespace muster {

// RFC 7386: objects merge, lists are replaced whole, and null deletes.
void applyMergePatch(Json& target, const Json& patch);
// The merge patch that turns `before` into `after`; an empty object if they are equal.
Json mergePatchBetween(const Json& before, const Json& after);
// The same as RFC 6902 operations, for an admission webhook's reply.
JsonArray jsonPatchBetween(const Json& before, const Json& after);

}  // namespace muster
