#include "tests/simulation/script/script.h"

#include <fmt/format.h>

#include "tests/simulation/script/script_player.h"

namespace muster::simulation {
namespace {

using api::kJobs;
using api::kPods;
using api::kWorkloads;
using enum kube::Verb;

constexpr const char* kPodSpec =
    R"("restartPolicy":"Never","containers":[{"name":"main","image":"trainer"}])";

std::string workloadWith(std::string_view metadata, std::string_view status = "{}") {
  return fmt::format(
      R"({{"metadata":{{{}}},"status":{},"spec":{{"queueName":"a","podSets":[{{"name":"main",)"
      R"("count":1,"template":{{"spec":{{{}}}}}}}]}}}})",
      metadata, status, kPodSpec);
}

// `managedBy` keeps the real Job controller away.
std::string suspendedJob() {
  return fmt::format(R"({{"metadata":{{"labels":{{"a":"b"}}}},"spec":{{"suspend":true,)"
                     R"("parallelism":2,"completions":2,"managedBy":"example.com/nobody",)"
                     R"("template":{{"spec":{{{}}}}}}}}})",
                     kPodSpec);
}

std::string conditionText(std::string_view type, std::string_view status) {
  return fmt::format(R"({{"type":"{}","status":"{}","reason":"Set","message":"",)"
                     R"("lastTransitionTime":"2030-01-01T00:00:00Z"}})",
                     type, status);
}

kube::Request listOf(const api::Resource& resource) {
  return {.verb = List, .resource = resource, .key = {ScriptPlayer::kNamespace, ""}};
}

ResourceVersion versionOfList(const Json& list) {
  return {std::string(asText(at(list, "metadata", "resourceVersion")))};
}

void versionsAndPreconditions(ScriptPlayer& play) {
  play.send(404, Get, kWorkloads, "w");
  play.send(404, MergePatch, kWorkloads, "w", "{}");
  play.send(201, Create, kWorkloads, "w", workloadWith("", R"({"clusterName":"ignored"})"));
  play.send(409, Create, kWorkloads, "w", workloadWith(""));
  play.send(200, MergePatch, kWorkloads, "w", R"({"spec":{"queueName":"a"}})");
  play.send(200, MergePatch, kWorkloads, "w",
            R"({"metadata":{"labels":{"a":"b"},"generation":9}})");
  play.send(200, MergePatch, kWorkloads, "w",
            R"({"metadata":{"resourceVersion":"<rv:w>","labels":{"a":null}},)"
            R"("spec":{"queueName":"b"},"status":{"clusterName":"ignored"}})");
  play.send(200, MergePatch, kWorkloads, "w/status",
            R"({"metadata":{"labels":{"c":"d"}},"spec":{"queueName":"ignored"},)"
            R"("status":{"accumulatedPastExecutionTimeSeconds":1}})");
  for (const char* path : {"w", "w/status"}) {
    play.send(409, MergePatch, kWorkloads, path, R"({"metadata":{"resourceVersion":"1"}})");
  }
  play.send(422, MergePatch, kWorkloads, "w", R"({"metadata":{"uid":"other"}})");
  play.send(409, Delete, kWorkloads, "w", R"({"preconditions":{"uid":"other"}})");
  play.send(409, Delete, kWorkloads, "w", R"({"preconditions":{"resourceVersion":"1"}})");
  play.send(200, Delete, kWorkloads, "w", R"({"preconditions":{"uid":"<uid:w>"}})");
  play.send(404, Delete, kWorkloads, "w");

  play.send(201, Create, api::kLeases, "lease", R"({"spec":{"holderIdentity":"a"}})");
  play.send(409, Update, api::kLeases, "lease", R"({"metadata":{"resourceVersion":"1"}})");
  play.send(200, Update, api::kLeases, "lease",
            R"({"metadata":{"resourceVersion":"<rv:lease>"},"spec":{"holderIdentity":"b"}})");
}

void fieldOwnership(ScriptPlayer& play) {
  const auto apply = [&](const char* manager, const std::string& status) {
    play.send(200, Apply, kWorkloads, "s/status", R"({"status":{)" + status + "}}", manager);
  };
  const auto conditions = [](const std::string& list) { return R"("conditions":[)" + list + "]"; };
  const auto check = [](const std::string& fields) {
    return R"("admissionChecks":[{"name":"c","message":"",)"
           R"("lastTransitionTime":"2030-01-01T00:00:00Z",)" +
           fields + "}]";
  };
  const std::string reserved = conditions(conditionText("QuotaReserved", "True"));
  const std::string admission =
      R"("admission":{"clusterQueue":"q","podSetAssignments":[{"name":"main","count":1,)"
      R"("flavors":{"cpu":"f"}}]})";
  const std::string ready = check(
      R"("state":"Ready","requeueAfterSeconds":1,"podSetUpdates":[{"name":"main","labels":{"a":"b"}}])");

  play.send(404, Apply, kWorkloads, "s/status", R"({"status":{}})", "one");
  play.send(201, Create, kWorkloads, "s", workloadWith(""));
  apply("one", reserved + "," + admission);
  apply("one", reserved + "," + admission);
  play.send(409, Apply, kWorkloads, "s/status", R"({"metadata":{"resourceVersion":"1"}})", "one");
  apply("two", conditions(conditionText("Other", "True")));
  apply("one", conditions(conditionText("QuotaReserved", "False")));
  // Shared, then taken over, then given up by each.
  apply("two", conditions(conditionText("QuotaReserved", "False")));
  apply("one", R"("requeueState":{"count":1,"requeueAt":"2030-01-01T00:00:00Z"})");
  apply("two", reserved + R"(,"requeueState":{"count":2})");
  apply("one", reserved);
  apply("two", reserved);

  // What another manager added to a list item outlives a reset of that item.
  const std::string pending = reserved + "," + check(R"("state":"Pending")");
  apply("one", pending);
  apply("two", ready);
  apply("one", pending);
  apply("one", reserved + "," + ready);
  apply("one", pending);
  // The item stays for its other owner, without the fields that it must have.
  play.send(422, Apply, kWorkloads, "s/status", R"({"status":{)" + reserved + "}}", "one");
  apply("two", reserved);
  play.send(200, MergePatch, kWorkloads, "s/status", R"({"status":{)" + ready + "}}");
  apply("one", pending);
  // A list that an update owns is left null when an apply takes its last item.
  play.send(422, Apply, kWorkloads, "s/status", R"({"status":{)" + reserved + "}}", "one");
  play.send(200, MergePatch, kWorkloads, "s/status", R"({"status":{"admissionChecks":null}})");
  apply("one", reserved);

  // What an update wrote, an apply cannot clear.
  play.send(200, MergePatch, kWorkloads, "s/status", R"({"status":{)" + admission + "}}");
  apply("one", reserved + "," + admission);
  apply("one", reserved);
  play.send(200, MergePatch, kWorkloads, "s/status", R"({"status":{"admission":null}})");
  play.send(200, Delete, kWorkloads, "s");
}

void listsAndWatches(ScriptPlayer& play) {
  kube::Request selected = listOf(kWorkloads);
  selected.labelSelector = "team=x";
  selected.resourceVersion = versionOfList(play.send(200, listOf(kWorkloads)));
  play.send(201, Create, kWorkloads, "a", workloadWith(R"("labels":{"team":"x"})"));
  play.send(201, Create, kWorkloads, "b", workloadWith(R"("finalizers":["example.com/a"])"));
  play.send(201, Create, kWorkloads, "c", workloadWith(""));

  kube::Request page = listOf(kWorkloads);
  page.limit = 2;
  page.continueToken = asText(at(play.send(200, page), "metadata", "continue"));
  play.send(200, Delete, kWorkloads, "c");
  play.send(200, page);
  for (const char* selector : {"team", "!team", "team!=x"}) {
    kube::Request some = listOf(kWorkloads);
    some.labelSelector = selector;
    play.send(200, some);
  }
  kube::Request one = listOf(kWorkloads);
  one.fieldSelector = "metadata.name=b";
  play.send(200, one);

  play.send(200, MergePatch, kWorkloads, "a", R"({"metadata":{"labels":{"team":"y"}}})");
  play.send(200, MergePatch, kWorkloads, "b", R"({"metadata":{"labels":{"team":"x"}}})");
  play.send(200, Delete, kWorkloads, "b");
  play.send(200, Delete, kWorkloads, "b");
  play.send(422, MergePatch, kWorkloads, "b", R"({"metadata":{"finalizers":["example.com/b"]}})");
  play.send(200, MergePatch, kWorkloads, "b", R"({"metadata":{"finalizers":[]}})");
  play.send(404, Get, kWorkloads, "b");
  play.watch(selected, 5);
  selected.resourceVersion = {"1"};
  play.watch(selected, 1);
}

void jobRules(ScriptPlayer& play) {
  const auto place = [](std::string_view pool, std::string_view suspend) {
    return fmt::format(
        R"({{"spec":{{"suspend":{},"template":{{"spec":{{"nodeSelector":{{"pool":{}}}}}}}}}}})",
        suspend, pool);
  };
  const std::string clearStart = R"({"status":{"startTime":null}})";
  play.send(201, Create, kJobs, "j", suspendedJob());
  play.send(422, MergePatch, kJobs, "j", R"({"spec":{"template":{"spec":{"hostname":"h"}}}})");
  play.send(422, MergePatch, kJobs, "j", R"({"spec":{"template":{"metadata":{"labels":null}}}})");
  play.send(422, MergePatch, kJobs, "j", R"({"spec":{"completions":1,"parallelism":1}})");
  play.send(200, MergePatch, kJobs, "j", place(R"("a")", "false"));
  play.send(200, MergePatch, kJobs, "j", R"({"spec":{"parallelism":1}})");
  play.send(422, MergePatch, kJobs, "j", place("null", "true"));
  play.send(200, MergePatch, kJobs, "j/status",
            R"({"status":{"startTime":"2020-01-01T00:00:00Z"}})");
  play.send(422, MergePatch, kJobs, "j/status", clearStart);
  play.send(200, MergePatch, kJobs, "j", R"({"spec":{"suspend":true}})");
  play.send(422, MergePatch, kJobs, "j", place("null", "true"));
  play.send(200, MergePatch, kJobs, "j/status", clearStart);
  play.send(200, MergePatch, kJobs, "j", place("null", "true"));
  play.send(200, Delete, kJobs, "j", R"({"propagationPolicy":"Background"})");
}

void gracePeriods(ScriptPlayer& play) {
  const auto pod = [](std::string_view field) {
    return fmt::format(R"({{"spec":{{{},{}}}}})", field, kPodSpec);
  };
  play.send(201, Create, kPods, "unbound", pod(R"("schedulerName":"nobody")"));
  play.send(200, Delete, kPods, "unbound");
  play.send(404, Get, kPods, "unbound");
  play.send(201, Create, kPods, "bound", pod(R"("nodeName":"silent")"));
  play.send(200, Delete, kPods, "bound");
  play.send(200, Delete, kPods, "bound", R"({"gracePeriodSeconds":60})");
  play.send(200, Delete, kPods, "bound", R"({"gracePeriodSeconds":20})");
  play.send(200, MergePatch, kPods, "bound/status", R"({"status":{"phase":"Failed"}})");
  play.send(200, Delete, kPods, "bound", R"({"gracePeriodSeconds":0})");
  play.send(404, Get, kPods, "bound");
}

void deletionByOwner(ScriptPlayer& play, const std::string& name, std::string_view policy) {
  const std::string child = name + "-child";
  play.send(201, Create, kJobs, name, suspendedJob());
  play.send(201, Create, kWorkloads, child,
            workloadWith(fmt::format(
                R"("finalizers":["example.com/a"],"ownerReferences":[{{"apiVersion":"batch/v1",)"
                R"("kind":"Job","name":"{0}","uid":"<uid:{0}>","blockOwnerDeletion":true}}])",
                name)));
  play.pause();
  play.send(200, Delete, kJobs, name,
            policy.empty() ? "" : fmt::format(R"({{"propagationPolicy":"{}"}})", policy));
  if (policy == "Background" || policy == "Foreground") {
    play.await(kWorkloads, child, R"("deletionTimestamp")");
    play.send(policy == "Foreground" ? 200 : 404, Get, kJobs, name);
    play.send(200, MergePatch, kWorkloads, child, R"({"metadata":{"finalizers":null}})");
    play.await(kJobs, name);
    play.send(404, Get, kWorkloads, child);
  } else {
    play.await(kJobs, name);
    play.send(200, Get, kWorkloads, child);
  }
}

}  // namespace

Transcript playScript(kube::ApiServer& server, std::function<void(Duration)> wait) {
  ScriptPlayer play(server, std::move(wait));
  play.send(201, Create, api::kNamespaces, ScriptPlayer::kNamespace, "{}");
  versionsAndPreconditions(play);
  fieldOwnership(play);
  listsAndWatches(play);
  jobRules(play);
  // First, since its wait also shows that the collector knows of Workloads.
  deletionByOwner(play, "background", "Background");
  deletionByOwner(play, "foreground", "Foreground");
  deletionByOwner(play, "orphan", "Orphan");
  deletionByOwner(play, "default", "");
  gracePeriods(play);
  return play.take();
}

}  // namespace muster::simulation
