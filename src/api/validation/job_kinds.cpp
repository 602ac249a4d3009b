#include <algorithm>

#include "api/validation/checker.h"
#include "base/field_path.h"
#include "base/names.h"

namespace muster::api::validation {
namespace {

void checkSpecPath(const std::string& path, const Place& place) {
  place.require(path.starts_with("spec.") && isFieldPath(path),
                "must be a path into the spec, such as spec.workers[0].template");
}

void checkJobKind(const JobKindSetting& kind, const Place& place) {
  place.member("group").require(
      isDnsSubdomain(kind.group) && kind.group.find('.') != std::string::npos,
      "must be the group of a CRD, such as example.com");
  place.member("version").require(isDnsLabel(kind.version), "must be a version, such as v1");
  place.member("kind").require(!kind.kind.empty() && isLabelValue(kind.kind),
                               "must be a kind, such as Render");
  place.member("plural").require(kind.plural.empty() || isDnsLabel(kind.plural),
                                 "must be the CRD's plural, in lower case");
  checkSpecPath(kind.suspend, place.member("suspend"));
  place.member("podSets").require(!kind.podSets.empty(), "must list at least one");
  Distinct names;
  checkEach(kind.podSets, place.member("podSets"),
            [&](const PodSetSetting& podSet, const Place& item) {
              item.member("name").require(isDnsLabel(podSet.name),
                                          "must be at most 63 lower-case letters, digits and '-'");
              names.add(podSet.name, item.member("name"));
              checkSpecPath(podSet.podTemplate, item.member("template"));
              if (!podSet.count.empty()) checkSpecPath(podSet.count, item.member("count"));
            });
}

}  // namespace

void check(const std::vector<JobKindSetting>& kinds, const Place& place) {
  checkEach(kinds, place, [&](const JobKindSetting& kind, const Place& item) {
    checkJobKind(kind, item);
    const auto first = std::ranges::find_if(kinds, [&](const JobKindSetting& other) {
      return other.group == kind.group && other.kind == kind.kind;
    });
    item.member("kind").require(&*first == &kind, kind.kind + " is listed twice");
  });
}

void check(const std::vector<DeviceClassMapping>& mappings, const Place& place) {
  Distinct resources;
  Distinct classes;
  checkEach(mappings, place, [&](const DeviceClassMapping& mapping, const Place& item) {
    checkQualifiedName(mapping.name, item.member("name"));
    resources.add(mapping.name, item.member("name"));
    const Place names = item.member("deviceClassNames");
    names.require(!mapping.deviceClassNames.empty(), "must list at least one");
    checkEach(mapping.deviceClassNames, names,
              [&](const std::string& name, const Place& entry) { classes.add(name, entry); });
  });
}

}  // namespace muster::api::validation
