#pragma once

#include "api/meta.h"
#include "base/json.h"

namespace muster::sandbox {

// The simulators cache objects whole.
struct WholeObject {
  api::ObjectMeta meta;
  Json json;
};

inline WholeObject readWhole(const Json& json) {
  return {api::readMetadata(json), Json(json, boost::json::storage_ptr())};
}

}  // namespace muster::sandbox
