#include "dashboard/view.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "dashboard/rows.h"
#include "tests/support/json_literal.h"
#include "tests/support/manual_scheduler.h"
#include "tests/support/scripted_api_server.h"

namespace muster::dashboard {
namespace {

using namespace std::chrono_literals;

// Admitted an hour before the clock starts, with no pod.
Json admittedWorkload(const char* version = "v1beta2", const char* resource = "nvidia.com/gpu") {
  return test::json(fmt::format(
      R"({{"apiVersion": "kueue.x-k8s.io/{0}", "kind": "Workload",
      "metadata": {{"namespace": "team", "name": "w", "uid": "w", "resourceVersion": "5"}},
      "spec": {{"queueName": "q", "podSets": [{{"name": "main", "count": 1, "template":
        {{"spec": {{"containers": [{{"resources": {{"limits": {{"{1}": "2"}}}}}}]}}}}}}]}},
      "status": {{"admission": {{"clusterQueue": "cq", "podSetAssignments": [{{"name": "main"}}]}},
        "conditions": [
          {{"type": "QuotaReserved", "status": "True", "lastTransitionTime": "{2}"}},
          {{"type": "Admitted", "status": "True", "lastTransitionTime": "{2}"}}]}}}})",
      version, resource, formatTime(test::ManualScheduler::kStart - 1h)));
}

class ViewTest : public testing::Test {
 protected:
  void serve(const Json& workload) {
    Json group;
    ensure(group, "versions") = JsonArray{JsonObject{{"groupVersion", at(workload, "apiVersion")}}};
    Json groups;
    ensure(groups, "groups").emplace_array().push_back(group);
    server.next().reply(200, groups);
    for (auto* call : server.open()) {
      Json list = test::json(R"({"metadata": {"resourceVersion": "5"}, "items": []})");
      if (call->request.resource.plural == "workloads")
        ensure(list, "items").as_array().push_back(workload);
      call->reply(200, list);
    }
  }
  test::ScriptedApiServer::Call& watchOf(std::string_view plural) {
    for (auto* call : server.open(true)) {
      if (call->request.resource.plural == plural) return *call;
    }
    throw std::out_of_range("there is no such watch");
  }
  Json tables() {
    clock.advance(100ms);
    return at(test::json(view.changesSince("")), "tables");
  }
  std::string state() { return std::string(asText(at(tables(), "workloads", "team/w", "state"))); }
  std::string standing(const char* plural) {
    return std::string(asText(at(tables(), "status", "", "sources", plural, "standing")));
  }

  test::ManualScheduler clock;
  test::ScriptedApiServer server;
  survey::AuditSetup setup;
  View view{clock,
            server,
            [this](const std::string&, std::function<void(kube::Reply)> done) {
              return server.send({}, std::move(done));
            },
            "",
            setup,
            nullptr};
};

TEST_F(ViewTest, FollowsChangesWithNoFurtherList) {
  EXPECT_EQ(standing("workloads"), "loading");
  Json workload = admittedWorkload();
  serve(workload);
  EXPECT_EQ(state(), "Stray");
  const std::size_t calls = server.calls.size();

  ensure(workload, "spec", "active") = false;
  ensure(workload, "metadata", "resourceVersion") = "6";
  watchOf("workloads").emit("MODIFIED", workload);
  EXPECT_EQ(state(), "Inactive");
  EXPECT_EQ(server.calls.size(), calls);
}

TEST_F(ViewTest, ReadsAKueueThatServesOnlyTheOlderVersion) {
  serve(admittedWorkload("v1beta1"));
  EXPECT_EQ(watchOf("workloads").request.resource.version, "v1beta1");
  EXPECT_EQ(state(), "Stray");
  EXPECT_EQ(at(tables(), "status", "", "muster"), false);
}

TEST_F(ViewTest, ListsAWorkloadWithoutDevicesAndNeverCallsItWaste) {
  serve(admittedWorkload("v1beta2", "cpu"));
  EXPECT_EQ(state(), "Starting");
}

TEST_F(ViewTest, CallsNothingWasteWhileThePodsAreBehind) {
  serve(admittedWorkload());
  watchOf("pods").reply(500);
  EXPECT_EQ(standing("pods"), "failing");
  EXPECT_EQ(state(), "Starting");
  EXPECT_EQ(at(tables(), "workloads", "team/w", "unjudged"), true);
}

TEST_F(ViewTest, KeepsItsRowsThroughAnOutageAndDropsThemWithTheRight) {
  serve(admittedWorkload());
  EXPECT_EQ(state(), "Stray");
  EXPECT_EQ(watchOf("workloads").request.timeout, Source::kWatchTime);
  watchOf("workloads").reply({.failure = "no route"});
  EXPECT_EQ(standing("workloads"), "failing");
  EXPECT_EQ(state(), "Stray");

  clock.advance(2s);
  watchOf("workloads").reply(403);
  EXPECT_EQ(standing("workloads"), "forbidden");
  EXPECT_EQ(at(tables(), "workloads"), nullptr);
  EXPECT_EQ(view.verdictOf({"team", "w"}), nullptr);
}

TEST_F(ViewTest, GivesNoPodsFromItsLastReportOnceTheRightIsLost) {
  serve(admittedWorkload());
  tables();
  EXPECT_NE(view.verdictOf({"team", "w"}), nullptr);
  watchOf("pods").reply(403);
  EXPECT_EQ(view.verdictOf({"team", "w"}), nullptr);
}

class NodeRowsTest : public testing::Test {
 protected:
  NodeRowsTest() {
    node->name = "n";
    node->record.capacity = {{"nvidia.com/gpu", 3}};
    picture.nodes = {node};
    picture.loads = loads;
    picture.evidence.complete = {insight::GroupKind::of(api::kPods)};
    const auto role = std::make_shared<insight::PodRole>();
    role->devices = {{"nvidia.com/gpu", 1}};
    picture.evidence.pods = {std::make_shared<insight::PodRecord>(
        insight::PodRecord{.key = {"team", "mine"}, .role = role, .node = "n"})};
  }
  void report(const char* index, Key pod, double load) {
    loads->byHost["n"].push_back({{.card = index, .index = index}, std::move(pod), load});
  }
  Json tables() {
    Journal journal(1);
    putNodes(picture, {}, journal);
    journal.close();
    return at(test::json(journal.since("")), "tables");
  }

  std::shared_ptr<SeenNode> node = std::make_shared<SeenNode>();
  std::shared_ptr<Loads> loads = std::make_shared<Loads>();
  Picture picture;
};

TEST_F(NodeRowsTest, PutsAPodOnTheGpuThatTheExporterNamesOrElseOnAnyFreeOne) {
  EXPECT_EQ(at(tables(), "nodes", "n", "gpus"), test::json(R"([{"pod": 0}, {}, {}])"));
  report("10", {"team", "mine"}, 70);
  report("2", {}, 0);
  picture.faults = {{.device = {.card = "2"}, .message = "XID 79"}};
  EXPECT_EQ(at(tables(), "nodes", "n", "gpus"),
            test::json(R"([{"index": "2", "fault": "XID 79"}, {"index": "10", "pod": 0}, {}])"));
  EXPECT_EQ(at(tables(), "nodeLoads", "n"), test::json("[null, 70, null]"));
}

TEST_F(NodeRowsTest, TellsNeitherNameNorLoadOfAPodThatTheViewerCannotList) {
  picture.evidence.podNamespaces = {"team"};
  report("0", {"rivals", "secret"}, 93);
  report("1", {"team", "mine"}, 70);
  const Json seen = tables();
  EXPECT_EQ(at(seen, "nodes", "n", "gpus"), test::json(R"([{"index": "0", "unseen": true},
      {"index": "1", "pod": 0}, {"unseen": true}])"));
  EXPECT_THAT(serialize(seen), testing::Not(testing::ContainsRegex("rivals|secret|93")));
}

TEST_F(NodeRowsTest, PlacesANodeByATopologyOrElseByItsLabels) {
  node->labels = {{"a/block", "b1"}, {"a/rack", "r1"}, {"hall", "h"}, {"row", "7"}, {"unit", "u"}};
  const auto place = [&] {
    const Json row = at(tables(), "nodes", "n");
    return fmt::format("{}|{}", asText(at(row, "block")), asText(at(row, "rack")));
  };
  picture.topologies = {std::make_shared<api::Topology>(api::Topology{.spec = {{{"other"}}}})};
  EXPECT_EQ(place(), "b1|r1");
  picture.topologies.push_back(std::make_shared<api::Topology>(
      api::Topology{.spec = {{{"hall"}, {"row"}, {"unit"}, {"kubernetes.io/hostname"}}}}));
  EXPECT_EQ(place(), "h / 7|u");
}

}  // namespace
}  // namespace muster::dashboard
