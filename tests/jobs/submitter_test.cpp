#include "jobs/submitter.h"

#include <gtest/gtest.h>

#include "api/submitter.h"
#include "tests/api/objects.h"

namespace muster::jobs {
namespace {

TEST(Submitter, IsWhoeverQueuedTheJobWhateverTheySay) {
  const std::string queued = "labels: {kueue.x-k8s.io/queue-name: q}";
  const std::string owned = "ownerReferences: [{uid: u, controller: true}]";
  const auto says = [](const std::string& name) {
    return "annotations: {muster.dev/submitter: " + name + "}, ";
  };
  const struct {
    std::string old, now, stored;
    bool everyJob = false;
  } cases[] = {
      {"", queued, "eve"},
      {"", says("ada") + queued, "eve"},
      {says("ada") + queued, says("bo") + queued, "ada"},
      {says("ada") + queued, queued, "ada"},
      {queued, says("ada") + queued, ""},
      // The webhook never saw the old version of these.
      {says("ada"), says("ada") + queued, "eve"},
      {says("ada") + owned, says("ada"), "eve", true},
      {says("ada") + owned, says("ada") + owned + ", " + queued, "eve", true},
      {says("ada") + owned, says("bo") + owned, "ada", true},
      {"", "name: unqueued", ""},
  };
  for (const auto& each : cases) {
    api::Config config;
    config.manageJobsWithoutQueueName = each.everyJob;
    const Json old = test::yaml("metadata: {" + each.old + "}");
    Json job = test::yaml("metadata: {" + each.now + "}");
    recordSubmitter(api::kJobs, job, each.old.empty() ? nullptr : &old, "eve", config);
    EXPECT_EQ(asText(at(job, "metadata", "annotations", api::annotations::kSubmitter)), each.stored)
        << each.old << " -> " << each.now;
  }
}

}  // namespace
}  // namespace muster::jobs
