#include "install/manifests.h"

#include <gmock/gmock.h>

#include "install/objects.h"

namespace muster::install {
namespace {

// Null if there is none.
Json manifestOf(const Options& options, const api::Resource& resource) {
  for (const Manifest& manifest : manifests(options)) {
    if (manifest.resource == resource) return manifest.object;
  }
  return {};
}

TEST(Manifests, AnAdvertisedAddressNeedsAHostAndAPort) {
  EXPECT_EQ(parseAdvertisedAddress("10.0.0.1:65535")->port, 65535);
  for (const char* text :
       {"", "host", "host:", ":1", "host:0", "host:65536", "host:1x", "[::1]:1", "a b:1"}) {
    EXPECT_FALSE(parseAdvertisedAddress(text)) << text;
  }
}

TEST(Manifests, WithoutALeaseOnlyOneReplicaEverRuns) {
  Options options;
  options.config.leaderElection.leaderElect = false;
  const Json deployment = manifestOf(options, kDeployments);
  EXPECT_EQ(at(deployment, "spec", "replicas"), 1);
  EXPECT_EQ(at(deployment, "spec", "strategy", "type"), "Recreate");
}

TEST(Manifests, OutsideCertificatesAreMountedAndNeverWritten) {
  Options options;
  options.config.internalCertManagement.enable = false;
  EXPECT_TRUE(manifestOf(options, api::kSecrets).is_null());
  EXPECT_THAT(serialize(manifestOf(options, kDeployments)),
              testing::HasSubstr(options.config.webhook.certDir));
  EXPECT_THAT(serialize(manifestOf(options, kClusterRoles)),
              testing::Not(testing::HasSubstr("customresourcedefinitions")));
}

TEST(Manifests, TheVisibilityApiFollowsItsGate) {
  Options options;
  EXPECT_THAT(serialize(manifestOf(options, kApiServices)), testing::HasSubstr("visibility"));
  options.config.featureGates["VisibilityOnDemand"] = false;
  EXPECT_THAT(serialize(manifestOf(options, kApiServices)),
              testing::Not(testing::HasSubstr("visibility")));
}

TEST(Manifests, JobsCanBeDeletedOnlyUnderRetention) {
  const auto deletesJobs = [](const Options& options) {
    return serialize(manifestOf(options, kClusterRoles)).find(R"(["jobs"],"verbs":["delete"])") !=
           std::string::npos;
  };
  Options options;
  EXPECT_FALSE(deletesJobs(options));
  options.config.objectRetentionPolicies.workloads.afterDeactivatedByKueue = Duration(0);
  EXPECT_TRUE(deletesJobs(options));
}

}  // namespace
}  // namespace muster::install
