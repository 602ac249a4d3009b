#include "endpoints/webhooks.h"

#include <gmock/gmock.h>

#include "api/well_known.h"
#include "base/encoding.h"
#include "endpoints/liveness.h"
#include "tests/api/objects.h"
#include "tests/support/manual_scheduler.h"

namespace muster::endpoints {
namespace {

using test::yaml;

class Webhooks : public testing::Test {
 protected:
  Webhooks() {
    addWebhooks(router, times, api::defaultConfig(), defaultQueues, lineage, dispatching);
  }

  net::ServerResponse call(const char* path, std::string body = "", const char* method = "POST") {
    net::ServerResponse response{.status = 0};
    router.handle({.method = method, .path = path, .body = std::move(body)},
                  [&](net::ServerResponse given) { response = std::move(given); });
    return response;
  }

  net::ServerResponse review(const char* path, const char* kind, Json request) {
    ensure(request, "uid") = "u";
    return call(
        path, serialize(JsonObject{{"apiVersion", "g/v1"}, {"kind", kind}, {"request", request}}));
  }

  net::ServerResponse create(const char* resource, const Json& object) {
    return review(
        api::kAdmissionPath, "AdmissionReview",
        JsonObject{{"resource", yaml(resource)}, {"namespace", "team"}, {"object", object}});
  }

  static Json responseOf(const net::ServerResponse& reply) {
    EXPECT_EQ(reply.status, 200);
    const Json body = yaml(reply.body);
    EXPECT_EQ(at(body, "apiVersion"), "g/v1");
    EXPECT_EQ(at(body, "response", "uid"), "u");
    return at(body, "response");
  }

  static std::string patchOf(const net::ServerResponse& reply) {
    return *decodeBase64(asText(at(responseOf(reply), "patch")));
  }

  controllers::Published<controllers::DefaultQueueNamespaces> defaultQueues;
  controllers::Published<controllers::DispatchingQueues> dispatching;
  controllers::Lineage lineage{api::defaultConfig()};
  WebhookTimes times;
  Router router;
};

TEST_F(Webhooks, EachAnswerIsTimedUnderItsWebhook) {
  call(api::kConversionPath, "{}");
  call(api::kConversionPath, "not JSON");
  EXPECT_THAT(times.exposition(),
              testing::AllOf(testing::HasSubstr("_seconds_count{webhook=\"conversion\"} 2\n"),
                             testing::HasSubstr("_seconds_count{webhook=\"admission\"} 0\n")));
}

TEST_F(Webhooks, RouteByWholeSegmentsAndTheLongestPath) {
  for (const char* path : {"/apis/a", "/apis/a/v1"}) {
    router.add(path, [path](const net::ServerRequest&, const net::Respond& respond) {
      respond({.body = path});
    });
  }
  EXPECT_EQ(call("/apis/a/v1/things").body, "/apis/a/v1");
  EXPECT_EQ(call("/apis/a/v1beta1").body, "/apis/a");
  EXPECT_EQ(call("/apis/ab").status, 404);
  EXPECT_EQ(call("/readyz", "", "GET").body, "ok");
}

TEST_F(Webhooks, TurnAwayWhatIsNotAReview) {
  for (const char* path : {api::kAdmissionPath, api::kConversionPath}) {
    EXPECT_EQ(call(path, "", "GET").status, 405);
    for (const char* body :
         {"", "{", "[]", R"({"kind": "ConversionReview", "request": {"uid": ""}})"}) {
      EXPECT_EQ(call(path, body).status, 400) << body;
    }
  }
}

TEST_F(Webhooks, TurnAwayAReviewPastALimitAndSayWhich) {
  const auto refusal = [this](std::string body) {
    const net::ServerResponse response = call(api::kAdmissionPath, std::move(body));
    return std::to_string(response.status) + " " +
           std::string(asText(at(yaml(response.body), "message")));
  };
  const std::string commas(500'000, ',');
  EXPECT_EQ(refusal(std::string((16 << 20) + 1, ' ')),
            "413 a review may hold at most 16777216 bytes");
  EXPECT_EQ(refusal("[" + commas + "]"), "413 a review may hold at most 500000 values");
  EXPECT_EQ(refusal(std::string(257, '[')), "400 the JSON is nested deeper than 256 levels");
  EXPECT_THAT(refusal(R"(["\")" + commas + R"("])"), testing::HasSubstr("must be a"));

  Json workload = test::kueueObject("Workload", "{}");
  ensure(workload, "spec", "podSets") = JsonArray(1001, JsonObject());
  EXPECT_EQ(at(responseOf(create("{group: kueue.x-k8s.io}", workload)), "status", "message"),
            "spec.podSets: must have at most 18 items");
}

TEST_F(Webhooks, OnlyAPodIsPartOfAWrapperByItsAnnotation) {
  api::Config config = api::defaultConfig();
  config.integrations.frameworks = {"workload.codeflare.dev/appwrapper"};
  controllers::Lineage wrapping(config);
  wrapping.noteWorkload(
      {.key = {"team", "w"},
       .ownerReferences = {{"workload.codeflare.dev/v1beta2", "AppWrapper", "a", {"a"}, true}}},
      true);
  const api::ObjectMeta claiming{.key = {"team", "x"},
                                 .annotations = {{api::annotations::kWorkload, "w"}},
                                 .ownerReferences = {{"v1", "ConfigMap", "c", {"c"}, true}}};
  EXPECT_EQ(wrapping.coversPod(claiming), true);
  EXPECT_EQ(wrapping.covers(claiming), false);
}

TEST_F(Webhooks, LetOnlyMustersOwnAccountStartAJob) {
  const auto isHeld = [this](const char* user) {
    Json request = yaml(R"(
resource: {group: batch, resource: jobs}
oldObject: {metadata: {labels: {kueue.x-k8s.io/queue-name: q}}, spec: {suspend: true}})");
    Json started = at(request, "oldObject");
    ensure(started, "spec", "suspend") = false;
    ensure(request, "object") = started;
    ensure(request, "userInfo", "username") = user;
    const Json response = responseOf(review(api::kAdmissionPath, "AdmissionReview", request));
    EXPECT_EQ(at(response, "allowed"), true);
    return at(response, "patch").is_string();
  };
  EXPECT_FALSE(isHeld("system:serviceaccount:kueue-system:kueue-controller-manager"));
  EXPECT_TRUE(isHeld("system:serviceaccount:team:kueue-controller-manager"));
}

TEST_F(Webhooks, LivenessFailsWhileTheStatesThreadIsStuck) {
  test::ManualScheduler clock;
  Liveness liveness(clock);
  liveness.addTo(router);
  clock.advance(std::chrono::hours(1));
  clock.freezeFor(std::chrono::seconds(90));
  EXPECT_EQ(call("/healthz", "", "GET").status, 200);
  clock.freezeFor(std::chrono::seconds(90));
  EXPECT_EQ(call("/healthz", "", "GET").status, 500);
  EXPECT_EQ(call("/readyz", "", "GET").status, 200);
  clock.advance();
  EXPECT_EQ(call("/healthz", "", "GET").status, 200);
}

TEST_F(Webhooks, OneCallMutatesWarnsOrRefuses) {
  const auto flavor = [&](const char* fields) {
    return create("{group: kueue.x-k8s.io}",
                  test::kueueObject("ResourceFlavor", fields, api::kV1beta1));
  };
  const auto accepted = create(
      "{group: kueue.x-k8s.io}",
      test::kueueObject("ClusterQueue", "spec: {concurrentAdmissionPolicy: {migration: {}}}"));
  EXPECT_THAT(patchOf(accepted), testing::HasSubstr(api::kResourceInUseFinalizer));
  EXPECT_THAT(serialize(at(responseOf(accepted), "warnings")),
              testing::HasSubstr("spec.concurrentAdmissionPolicy is unsupported"));

  const Json refused = responseOf(flavor("spec: {nodeLabels: {'': b}}"));
  EXPECT_EQ(at(refused, "allowed"), false);
  EXPECT_EQ(at(refused, "status", "code"), 403);
  EXPECT_TRUE(asText(at(refused, "status", "message")).starts_with("spec.nodeLabels[]: must be"));
  EXPECT_TRUE(at(refused, "patch").is_null());
}

TEST_F(Webhooks, OnlyAnUnlabelledJobNeedsTheLocalQueues) {
  const auto job = [&](const char* labels) {
    Json object = yaml("spec: {template: {spec: {}}}");
    ensure(object, "metadata", "labels") = yaml(labels);
    return create("{group: batch, resource: jobs}", object);
  };
  EXPECT_THAT(patchOf(job("kueue.x-k8s.io/queue-name: q")), testing::HasSubstr("/spec/suspend"));
  EXPECT_EQ(job("{}").status, 503);
  defaultQueues.publish({"other"});
  EXPECT_EQ(responseOf(job("{}")), yaml("{uid: u, allowed: true}"));
  defaultQueues.publish({"team"});
  EXPECT_THAT(patchOf(job("{}")), testing::HasSubstr("default"));
}

TEST_F(Webhooks, ConversionKeepsOrderAndFailsAsAWhole) {
  const auto convert = [&](const JsonArray& objects) {
    return responseOf(
        review(api::kConversionPath, "ConversionReview",
               JsonObject{{"desiredAPIVersion", api::kV1beta2}, {"objects", objects}}));
  };
  const Json older = test::kueueObject("ClusterQueue", "spec: {cohort: a}", api::kV1beta1);
  const Json newer = test::kueueObject("ClusterQueue", "spec: {cohortName: b}");
  EXPECT_EQ(at(convert({older, newer}), "convertedObjects"),
            (JsonArray{test::patched(newer, "spec: {cohortName: a}"), newer}));
  EXPECT_EQ(at(convert({older, nullptr}), "result", "status"), "Failure");
}

}  // namespace
}  // namespace muster::endpoints
