#pragma once

#include <gmock/gmock.h>

#include "capacity/autoscale/records.h"
#include "tests/capacity/autoscale/bed.h"
#include "tests/support/json_literal.h"

// What the autoscaler's tests share.
namespace muster::test::scaling {

using namespace std::chrono_literals;
using api::AutoscalerMode;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

inline const std::string kRequest = "ProvisioningRequest";

inline Json annotated(const std::string& key, Json value) {
  Json patch;
  ensure(patch, "metadata", "annotations", key) = std::move(value);
  return patch;
}

}  // namespace muster::test::scaling
