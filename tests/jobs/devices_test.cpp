#include <gmock/gmock.h>

#include "jobs/devices/charges.h"
#include "tests/api/objects.h"

namespace muster::test {
namespace {

namespace devices = jobs::devices;

const devices::Slice& migSlice() {
  static const devices::Slice kSlice = devices::readSlice(yaml(R"(
spec:
  driver: gpu.example.com
  devices:
  - attributes: {profile: {string: 1g.10gb}, index: {int: 0}}
    consumesCounters: [{counters: {memory: {value: 10Gi}}}]
  - attributes: {profile: {string: 7g.80gb}, index: {int: 1}}
    consumesCounters: [{counters: {memory: {value: 80Gi}}}]
)"));
  return kSlice;
}

// What a pod with this request in its one claim, and these resources, is charged; or the error.
std::string charged(const std::string& request, ResourceList requests = {}) {
  const std::vector<api::DeviceClassMapping> mappings = {
      {"gpus", {"whole"}}, {"gpu.memory", {"mig"}, {{{"memory", "gpu.example.com"}}}}};
  auto claim = std::make_shared<const devices::ClaimTemplate>(
      devices::readClaimTemplate(yaml("spec: {spec: {devices: {requests: [" + request + "]}}}")));
  const devices::Catalog catalog{.mappings = mappings,
                                 .claimTemplate = [&](const std::string&) { return claim; },
                                 .deviceClass =
                                     [](const std::string& name) {
                                       return std::make_shared<const devices::DeviceClass>(
                                           devices::DeviceClass{name, "example.com/" + name});
                                     },
                                 .largestUse =
                                     [](const auto& source, const auto& selectors) {
                                       return devices::largestUseIn(migSlice(), source, selectors);
                                     }};
  const auto done = devices::chargeDevices({.claimTemplates = {"claim"}}, catalog, requests);
  if (!done) return done.error().message;
  std::string text;
  for (const auto& [name, amount] : requests) text += name + "=" + amount.text() + " ";
  return text;
}

std::string migRequest(std::string_view expression) {
  return "{exactly: {deviceClassName: mig, count: 2, selectors: [{cel: {expression: " +
         serialize(Json(expression)) + "}}]}}";
}

TEST(Devices, ClaimsAndExtendedResourcesAreChargedOnceUnderTheMappedName) {
  EXPECT_EQ(
      charged("{exactly: {deviceClassName: whole}}, {exactly: {deviceClassName: whole, count: 2}}"),
      "gpus=3 ");
  EXPECT_EQ(charged("", {{"example.com/whole", Quantity::whole(2)},
                         {"deviceclass.resource.kubernetes.io/whole", Quantity::whole(1)},
                         {"example.com/unmapped", Quantity::whole(5)}}),
            "example.com/unmapped=5 gpus=3 ");
}

TEST(Devices, APartitionIsChargedTheMostThatItsSelectorsCouldPick) {
  const std::string small = "device.attributes['gpu.example.com'].profile == '1g.10gb'";
  const std::pair<std::string, const char*> cases[] = {
      {small, "gpu.memory=20Gi "},
      {"device.driver == \"gpu.example.com\" && " + small + " && size(x) > 0", "gpu.memory=20Gi "},
      {"device.attributes[\"gpu.example.com\"][\"index\"] == 0", "gpu.memory=20Gi "},
      {small + " && true || true", "gpu.memory=160Gi "},
      {"!(true && " + small + " && true)", "gpu.memory=160Gi "},
      {"true ? true : true && " + small, "gpu.memory=160Gi "},
      {"true // && " + small, "gpu.memory=160Gi "},
      {"device.driver == 'other'", "no ResourceSlice has a device of class mig"},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_THAT(charged(migRequest(expression)), testing::StartsWith(expected)) << expression;
  }
}

TEST(Devices, WhatCannotBeCountedIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"{firstAvailable: [{deviceClassName: whole}]}", "firstAvailable"},
      {"{exactly: {deviceClassName: whole, allocationMode: All}}", "allocationMode All"},
      {"{exactly: {deviceClassName: whole, adminAccess: true}}", "adminAccess"},
      {"{exactly: {deviceClassName: fpga}}", "DeviceClass fpga"},
  };
  for (const auto& [request, cause] : cases)
    EXPECT_THAT(charged(request), testing::HasSubstr(cause));
}

}  // namespace
}  // namespace muster::test
