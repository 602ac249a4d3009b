#pragma once

#include "base/result.h"
#include "tests/simulation/server/object.h"

// What the API server does for one kind and not for another.
namespace muster::simulation {

bool isCustom(const api::Resource& resource);
// Gives a new object, which has its UID, the fields that the server generates.
void prepareNew(const api::Resource& resource, Json& object);
// Drops the empty maps and lists that do not survive Go's types.
void dropEmptyFields(const api::Resource& resource, Json& object);
Result<> validateUpdate(const Object& old, const Json& object);

}  // namespace muster::simulation
