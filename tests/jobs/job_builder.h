#pragma once

#include <gtest/gtest.h>

#include "api/codec.h"
#include "base/patch.h"
#include "jobs/batch_job.h"
#include "jobs/workload_for_job.h"
#include "tests/support/json_literal.h"

namespace muster::test {

// A held Job of one cpu, as the API server stores it, with a merge patch on top.
inline Json jobJson(std::string_view patch = "{}") {
  Json job = json(R"({
    "apiVersion": "batch/v1", "kind": "Job",
    "metadata": {"namespace": "team", "name": "train", "uid": "u1", "generation": 1,
                 "labels": {"kueue.x-k8s.io/queue-name": "main"}},
    "spec": {"suspend": true, "parallelism": 1, "template": {
      "metadata": {"labels": {"job-name": "train", "controller-uid": "u1", "app": "demo"}},
      "spec": {"containers": [
        {"name": "c", "image": "busybox", "resources": {"requests": {"cpu": "1"}}}]}}}})");
  applyMergePatch(job, json(patch));
  return job;
}

inline jobs::Job readJob(const Json& object) {
  return jobs::batchJob().read(object);
}

// The Workload that muster would create for the Job, with a merge patch on top.
inline api::Workload workloadFor(const Json& job, std::string_view patch = "{}") {
  Json workload =
      jobs::newWorkload(readJob(job), jobs::batchJob().templates(job), {}, api::defaultConfig());
  applyMergePatch(workload, json(patch));
  auto read = api::read<api::Workload>(workload);
  EXPECT_EQ(read.problem, "");
  return read;
}

}  // namespace muster::test
