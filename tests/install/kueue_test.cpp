#include "install/kueue.h"

#include <gmock/gmock.h>

#include "install/helm_release.h"
#include "install/objects.h"
#include "install/webhook_configuration.h"

namespace muster::install {
namespace {

TEST(Kueue, WhatWouldPutItBackIsNamedByItsMarks) {
  for (const auto& [metadata, manager] : std::vector<std::pair<const char*, const char*>>{
           {"{labels: {app.kubernetes.io/managed-by: Helm}}", ""},
           {"{labels: {app.kubernetes.io/managed-by: kustomize}}", ""},
           {"{labels: {app.kubernetes.io/managed-by: ours}}", "ours"},
           {"{annotations: {argocd.argoproj.io/tracking-id: x}}", "Argo CD"},
           {"{labels: {helm.toolkit.fluxcd.io/name: x, app.kubernetes.io/managed-by: Helm}}",
            "Flux"},
           {"{ownerReferences: [{kind: Kueue, name: cluster}]}",
            "the operator of the Kueue cluster"},
       }) {
    Json object = fixedYaml(fmt::format("metadata: {}", metadata));
    EXPECT_EQ(managerOf(object), manager) << metadata;
    disown(object);
    EXPECT_EQ(managerOf(object), "") << metadata;
  }
}

TEST(Kueue, DisowningKeepsWhatPeopleAdded) {
  Json object = fixedYaml("metadata: {labels: {team: a, app.kubernetes.io/name: kueue}}");
  disown(object);
  EXPECT_EQ(object, fixedYaml("metadata: {labels: {team: a}}"));
}

TEST(Kueue, NothingThatMusterInstallsLooksForeign) {
  for (const Manifest& manifest : manifests({})) {
    EXPECT_EQ(isForeign(manifest.object), manifest.resource == api::kNamespaces);
  }
}

TEST(HelmRelease, ARecordThatCannotBeReadIsAnErrorAndStaysAsItIs) {
  for (const char* stored : {"", "*", "U0dWc2JHOD0="}) {
    Json secret = fixedYaml("metadata: {name: record}");
    ensure(secret, "data", "release") = stored;
    const auto marked = markKept(secret, [](const Json&) { return true; });
    ASSERT_FALSE(marked);
    EXPECT_THAT(marked.error().message, testing::HasSubstr("the Secret record"));
    EXPECT_EQ(at(secret, "data", "release"), stored);
  }
}

TEST(WebhookSelectors, MusterAndAnotherEditorComeToRest) {
  const Json theirs = fixedYaml("{key: control-plane, operator: DoesNotExist}");
  const auto enforce = [&](Json& configuration) {
    Json& tests = ensure(ensure(configuration, "webhooks").get_array().back(), "namespaceSelector",
                         "matchExpressions");
    if (std::ranges::count(items(tests), theirs) == 0) tests.get_array().push_back(theirs);
  };
  const auto factsFor = [](const char* ns) {
    WebhookFacts facts;
    facts.defaultQueueNamespaces.emplace().insert(ns);
    return facts;
  };
  Json configuration = webhookConfiguration({}).object;
  applyFacts(configuration, factsFor("a"));
  enforce(configuration);
  const Json rested = configuration;
  applyFacts(configuration, factsFor("a"));
  EXPECT_EQ(configuration, rested);
  applyFacts(configuration, factsFor("b"));
  EXPECT_THAT(serialize(items(at(configuration, "webhooks")).back()),
              testing::HasSubstr(R"(["b"])"));
}

}  // namespace
}  // namespace muster::install
