#pragma once

#include "api/config.h"
#include "api/field_error.h"
#include "base/json.h"

// What the webhook does for muster's own kinds, beyond what their schemas say.
namespace muster::api {

enum class Change { Create, Update, UpdateStatus };

struct Findings {
  // With any, the write is refused.
  FieldErrors errors;
  // Fields that are accepted and that muster does not act on.
  FieldErrors unsupported;
};

// Both take either version, and any JSON at all.

// Idempotent.
void applyDefaults(Json& object, Change change, const Config& config);
// `old` is null on create. A finding that `old` has too is left out, so that an object that was
// stored with a fault can still be mended or deleted.
Findings validate(const Json& object, const Json& old, Change change);

}  // namespace muster::api
