#include "jobs/admission.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/jobs/job_builder.h"

namespace muster::test {
namespace {

constexpr const char* kUnlabelled = R"({"metadata": {"labels": null}, "spec": {"suspend": false}})";

void expectRefusal(const jobs::Verdict& verdict, std::string_view path) {
  if (path.empty()) {
    EXPECT_THAT(verdict.refusals, testing::IsEmpty());
  } else {
    EXPECT_THAT(verdict.refusals, testing::ElementsAre(testing::HasSubstr(std::string(path))));
  }
}

TEST(JobReview, OnlyAQueuedJobIsHeld) {
  api::Config config = api::defaultConfig();
  const auto created = [&](const char* patch, bool defaultQueue) {
    Json job = jobJson(patch);
    jobs::review(jobs::batchJob(), job, nullptr, {config, defaultQueue});
    return job;
  };
  EXPECT_EQ(created(R"({"spec": {"suspend": false}})", false), jobJson());
  EXPECT_EQ(created(kUnlabelled, false), jobJson(kUnlabelled));
  EXPECT_EQ(created(kUnlabelled, true),
            jobJson(R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "default"}}})"));
  EXPECT_EQ(created("{}", true), jobJson());
  config.manageJobsWithoutQueueName = true;
  EXPECT_EQ(created(kUnlabelled, false), jobJson(R"({"metadata": {"labels": null}})"));
}

TEST(JobReview, ARefusalOnCreateNamesTheField) {
  const std::pair<const char*, const char*> rows[] = {
      {R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "Big_Q"}}})", "queue-name]"},
      {R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "0"}}})", "seconds]"},
      {R"({"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "9999999999"}}})",
       "seconds]"},
      {R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}}})",
       "parallelism]"},
      {R"({"metadata": {"annotations": {"kueue.x-k8s.io/admission-gated-by": "plain"}}})",
       "gated-by]"},
      {R"({"metadata": {"annotations": {"kueue.x-k8s.io/admission-gated-by": "a.io/x, b.io/y"}}})",
       ""},
      {R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-completions-equal-parallelism": "true"}},
           "spec": {"completions": 1}})",
       "spec.completionMode"},
  };
  const api::Config config = api::defaultConfig();
  for (const auto& [patch, path] : rows) {
    SCOPED_TRACE(patch);
    Json job = jobJson(patch);
    expectRefusal(jobs::review(jobs::batchJob(), job, nullptr, {config}), path);
  }
}

TEST(JobReview, ARunningJobKeepsWhatItWasAdmittedWith) {
  constexpr const char* kRunning = R"({"spec": {"suspend": false}})";
  constexpr const char* kMove = R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "b"}}})";
  constexpr const char* kAddClass =
      R"({"metadata": {"labels": {"kueue.x-k8s.io/priority-class": "p"}}})";
  constexpr const char* kGate =
      R"({"metadata": {"annotations": {"kueue.x-k8s.io/admission-gated-by": "a.io/x"}}})";
  const struct {
    const char* before;
    const char* edit;
    const char* path;
  } rows[] = {
      {"{}", kMove, ""},
      {kRunning, kMove, "queue-name]"},
      {kUnlabelled, kMove, "queue-name]"},
      {kRunning, R"({"metadata": {"labels": null}})", "queue-name]"},
      {R"({"metadata": {"labels": null,
                        "annotations": {"kueue.x-k8s.io/admission-gated-by": "plain"}}})",
       kMove, "gated-by]"},
      {"{}", kAddClass, ""},
      {kRunning, kAddClass, "priority-class]"},
      {kAddClass, R"({"metadata": {"labels": {"kueue.x-k8s.io/priority-class": null}}})",
       "removed"},
      {"{}", kGate, "after creation"},
      {kGate, R"({"metadata": {"annotations": null}})", ""},
      {R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "2"}},
           "spec": {"suspend": false, "parallelism": 2}})",
       R"({"spec": {"parallelism": 9}})", "spec.parallelism"},
      {R"({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "Stored_Fault"}}})",
       R"({"metadata": {"finalizers": []}})", ""},
  };
  const api::Config config = api::defaultConfig();
  for (const auto& row : rows) {
    SCOPED_TRACE(fmt::format("{} then {}", row.before, row.edit));
    const Json old = jobJson(row.before);
    Json job = old;
    applyMergePatch(job, json(row.edit));
    expectRefusal(jobs::review(jobs::batchJob(), job, &old, {config}), row.path);
  }
}

TEST(JobReview, OnlyMusterUnsuspends) {
  const api::Config config = api::defaultConfig();
  const Json old = jobJson();
  Json job = jobJson(R"({"spec": {"suspend": false}})");
  jobs::review(jobs::batchJob(), job, &old, {.config = config, .ownWrite = true});
  EXPECT_EQ(at(job, "spec", "suspend"), false);
  EXPECT_THAT(jobs::review(jobs::batchJob(), job, &old, {config}).warnings, testing::SizeIs(1));
  EXPECT_EQ(job, old);
}

}  // namespace
}  // namespace muster::test
