#include "fit/seating.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/codec.h"
#include "fit/created_pod.h"
#include "fit/matching.h"
#include "tests/support/room.h"

namespace muster::fit {
namespace {

using test::podTerm;
using test::podView;
using test::spreadOver;

constexpr const char* kHost = api::kHostnameLabel;

// Zone a has two nodes of four cores, zone b one of two, and the last node, of one core, no zone.
Snapshot zonedNodes() {
  Snapshot snapshot;
  snapshot.addNode(test::readyNode("a1", "cpu=4", "zone=a"));
  snapshot.addNode(test::readyNode("a2", "cpu=4", "zone=a"));
  snapshot.addNode(test::readyNode("b1", "cpu=2", "zone=b"));
  snapshot.addNode(test::readyNode("c1", "cpu=1"));
  snapshot.catalog().add(std::make_shared<api::Namespace>(
      api::read<api::Namespace>(test::flow("metadata: {name: other, labels: {tier: gold}}"))));
  return snapshot;
}

// By node, how many copies are seated when there is no end of them.
std::vector<int> seatAll(const Snapshot& snapshot, const api::PodViewPtr& pod) {
  const NodeFilter filter(pod, snapshot.catalog());
  Seating seating(snapshot, pod);
  for (HostId id = 0; id < snapshot.size(); ++id) seating.offer(id, filter.room(snapshot[id]));
  seating.seat(1000);
  std::vector<int> pods(snapshot.size());
  for (const Seat& seat : seating.seats()) pods[seat.host] = seat.pods;
  return pods;
}

std::string nodeTerms(std::string_view terms) {
  return fmt::format(
      "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
      "{{nodeSelectorTerms: [{}]}}}}}}",
      terms);
}

TEST(NodeFilter, ANodeTakesWhatEachOfItsOwnRulesAllows) {
  struct Row {
    std::string node;
    const char* requests;
    std::string spec;
    int room;
    const char* obstacle = "";
  };
  const std::string taint = "spec: {taints: [{key: t, effect: NoSchedule}]}";
  const std::string tolerant = "tolerations: [{operator: Exists}]";
  const Row rows[] = {
      {"", "cpu=1", "", 7},
      {"", "cpu=1,memory=30Gi", "", 2},
      {"", "", "", 109},
      {"", "cpu=1,gpu=0", "", 7},
      {"", "gpu=1", "", 0, "too little nvidia.com/gpu"},
      {"", "cpu=9e18", "", 0, "too little cpu"},
      {"status: {allocatable: {pods: 1}}", "cpu=1", "", 0, "too many pods"},
      {"", "cpu=1", "initContainers: [{resources: {limits: {cpu: 3}}}]", 2},
      {"", "cpu=1", "overhead: {cpu: 1}", 3},
      {"spec: {unschedulable: true}", "cpu=1", "", 0, "cordoned"},
      {"spec: {unschedulable: true}", "cpu=1", tolerant, 7},
      {taint, "cpu=1", "", 0, "untolerated taint t"},
      {taint, "cpu=1", tolerant, 7},
      {"", "cpu=1", "nodeSelector: {zone: a}", 7},
      {"", "cpu=1", "nodeSelector: {rack: ''}", 0, "no match for the node selector or affinity"},
      {"", "cpu=1", nodeTerms("{}"), 0, "no match for the node selector or affinity"},
      {"", "cpu=1",
       nodeTerms("{matchExpressions: [{key: zone, operator: DoesNotExist}]}, "
                 "{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}"),
       7},
      {"", "", "containers: [{ports: [{hostPort: 80}]}]", 0, "host port in use"},
      {"", "", "containers: [{ports: [{hostPort: 80, hostIP: 10.0.0.2}]}]", 1},
      {"", "", "containers: [{ports: [{hostPort: 80, protocol: UDP}]}]", 1},
  };
  for (const Row& row : rows) {
    Snapshot snapshot;
    snapshot.addNode(test::readyNode("n1", "cpu=8", "zone=a", row.node));
    snapshot.addPod(0, {podView("", "",
                                "containers: [{resources: {requests: {cpu: 1}}, "
                                "ports: [{hostPort: 80, hostIP: 10.0.0.1}]}]")});
    const NodeFilter filter(podView(row.requests, "", row.spec), snapshot.catalog());
    SCOPED_TRACE(row.node + row.requests + row.spec);
    EXPECT_EQ(filter.room(snapshot[0]), row.room);
    EXPECT_EQ(filter.obstacle(snapshot[0]), row.obstacle);
  }
}

TEST(Seating, AffinityAndSpreadGoByThePodsOfWholeDomains) {
  struct Row {
    const char* name;
    std::string spec;
    // Runs on a1, and takes no CPU.
    api::PodViewPtr neighbour;
    std::vector<int> seated;
  };
  const auto db = podView("", "app=db");
  const auto foreignDb = podView("", "app=db", "", "other");
  const auto sibling = podView("", "app=a,rev=old");
  const std::string anti = "podAntiAffinity";
  const std::string onlyA = ", nodeSelector: {zone: a}";
  const Row rows[] = {
      {"one per host", podTerm(anti, "a", kHost), db, {1, 1, 1, 1}},
      {"one per zone, and no rule without one", podTerm(anti, "a", "zone"), db, {1, 0, 1, 1}},
      {"away from another", podTerm(anti, "db", "zone"), db, {0, 0, 2, 1}},
      {"kept away by another", "", podView("", "", podTerm(anti, "a", "zone")), {0, 0, 2, 1}},
      {"own namespace only", podTerm(anti, "db", "zone"), foreignDb, {4, 4, 2, 1}},
      {"listed namespace",
       podTerm(anti, "db", kHost, "namespaces: [other]"),
       foreignDb,
       {0, 4, 2, 1}},
      {"selected namespace",
       podTerm(anti, "db", kHost, "namespaceSelector: {matchLabels: {tier: gold}}"),
       foreignDb,
       {0, 4, 2, 1}},
      {"unselected namespace",
       podTerm(anti, "db", kHost, "namespaceSelector: {matchLabels: {tier: gold}}"),
       db,
       {4, 4, 2, 1}},
      {"matchLabelKeys", podTerm(anti, "a", kHost, "matchLabelKeys: [rev]"), sibling, {1, 1, 1, 1}},
      {"mismatchLabelKeys",
       podTerm(anti, "a", kHost, "mismatchLabelKeys: [rev]"),
       sibling,
       {0, 4, 2, 1}},
      {"beside another", podTerm("podAffinity", "db", "zone"), db, {4, 4, 0, 0}},
      {"beside nobody", podTerm("podAffinity", "db", "zone"), sibling, {0, 0, 0, 0}},
      {"beside its own first pod", podTerm("podAffinity", "a", kHost), db, {4, 0, 0, 0}},
      {"the smallest zone sets the pace", spreadOver("zone"), db, {3, 0, 2, 0}},
      {"a wider skew", spreadOver("zone", 3), db, {4, 1, 2, 0}},
      {"running pods count", spreadOver("zone"), sibling, {2, 0, 2, 0}},
      {"but not of another revision",
       spreadOver("zone", 1, "matchLabelKeys: [rev]"),
       sibling,
       {3, 0, 2, 0}},
      {"nor of another namespace",
       spreadOver("zone"),
       podView("", "app=a", "", "other"),
       {3, 0, 2, 0}},
      {"too few domains", spreadOver("zone", 1, "minDomains: 3"), db, {1, 0, 1, 0}},
      {"unselected zones do not count", spreadOver("zone") + onlyA, db, {4, 4, 0, 0}},
      {"unless told to",
       spreadOver("zone", 1, "nodeAffinityPolicy: Ignore") + onlyA,
       db,
       {1, 0, 0, 0}},
      {"by host", spreadOver(kHost), db, {2, 2, 2, 1}},
  };
  for (const Row& row : rows) {
    Snapshot snapshot = zonedNodes();
    snapshot.addPod(0, {row.neighbour});
    std::vector<int> seated = seatAll(snapshot, podView("cpu=1", "app=a,rev=new", row.spec));
    std::vector<int> expected = row.seated;
    // A spread over zones leaves open which of a zone's nodes is used.
    if (row.spec.find("topologyKey: zone, maxSkew") != std::string::npos) {
      for (auto* pods : {&seated, &expected}) (*pods)[0] += std::exchange((*pods)[1], 0);
    }
    EXPECT_EQ(seated, expected) << row.name;
  }
}

TEST(Seating, ASpreadCountsTaintedNodesUnlessToldNotToAndNeverPodsThatAreLeaving) {
  Snapshot snapshot;
  snapshot.addNode(test::readyNode("a1", "cpu=4", "zone=a"));
  snapshot.addNode(
      test::readyNode("b1", "cpu=4", "zone=b", "spec: {taints: [{key: t, effect: NoSchedule}]}"));
  snapshot.addPod(0, {.pod = podView("cpu=1", "app=a"), .terminating = true});
  EXPECT_EQ(seatAll(snapshot, podView("cpu=1", "app=a", spreadOver("zone")))[0], 1);
  const auto honouring =
      podView("cpu=1", "app=a", spreadOver("zone", 1, "nodeTaintsPolicy: Honor"));
  EXPECT_EQ(seatAll(snapshot, honouring)[0], 3);
}

TEST(Seating, AClaimTiesAPodToItsVolumeOrIsReported) {
  struct Row {
    std::string claim;
    const char* volume;
    std::vector<int> seated;
    const char* unknown = "";
  };
  const std::string bound = "metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}}";
  const Row rows[] = {
      {bound, "", {4, 4, 2, 1}},
      {bound,
       "spec: {nodeAffinity: {required: {nodeSelectorTerms: "
       "[{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}}",
       {0, 0, 2, 0}},
      {bound + ", spec: {accessModes: [ReadWriteOncePod]}", "", {1, 0, 0, 0}},
      {"", "", {}, "is not bound to a volume"},
      {bound + ", status: {phase: Lost}", "", {}, "is not bound to a volume"},
      {"metadata: {name: another}", "", {}, "does not exist"},
      {"metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", "", {}, "is being deleted"},
  };
  const auto pod =
      podView("cpu=1", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]");
  for (const Row& row : rows) {
    Snapshot snapshot = zonedNodes();
    const Json claim =
        test::flow("metadata: {namespace: team, name: data}, spec: {volumeName: pv}");
    snapshot.catalog().add(std::make_shared<api::PersistentVolumeClaim>(
        api::readPersistentVolumeClaim(test::merged(claim, row.claim))));
    snapshot.catalog().add(std::make_shared<api::PersistentVolume>(
        api::readPersistentVolume(test::merged(test::flow("metadata: {name: pv}"), row.volume))));
    const NodeFilter filter(pod, snapshot.catalog());
    EXPECT_THAT(filter.unknown(), testing::EndsWith(row.unknown));
    EXPECT_EQ(filter.unknown().empty(), !row.seated.empty());
    if (row.seated.empty()) continue;
    EXPECT_EQ(seatAll(snapshot, pod), row.seated) << row.claim << row.volume;
  }
}

TEST(Matching, AVolumesZoneLabelsBindOnlyNodesThatHaveAZone) {
  const api::PersistentVolume volume{
      .metadata = {.labels = {{"failure-domain.beta.kubernetes.io/zone", "a__bb"}}}};
  const std::pair<const char*, bool> rows[] = {{"topology.kubernetes.io/zone=bb", true},
                                               {"topology.kubernetes.io/zone=b", false},
                                               {"topology.kubernetes.io/region=r", false},
                                               {"", true}};
  for (const auto& [labels, reached] : rows) {
    EXPECT_EQ(reachesNode(volume, *test::readyNode("n1", "cpu=1", labels)), reached) << labels;
  }
}

TEST(Snapshot, AReservationTakesRoomOnlyInItsOwnCopyAndUntilItIsReleased) {
  const Snapshot original = zonedNodes();
  const NodeFilter filter(podView("cpu=1"), original.catalog());
  Snapshot copy = original;
  copy.addPod(0, {.pod = filter.pod(), .count = 1, .holder = 7, .slack = 2});
  EXPECT_EQ(filter.room(copy[0]), 1);
  EXPECT_EQ(filter.unreservedRoom(copy[0]), 4);
  EXPECT_EQ(filter.room(original[0]), 4);
  copy.release(7);
  EXPECT_EQ(filter.room(copy[0]), 4);
  EXPECT_FALSE(copy[0].hasReservations());
}

TEST(CreatedPod, ItGetsTheDefaultsOfItsNamespaceAndRuntimeClass) {
  const std::shared_ptr<const api::LimitRange> range =
      std::make_shared<api::LimitRange>(api::read<api::LimitRange>(test::flow(
          "spec: {limits: [{type: Container, defaultRequest: {cpu: 1}, max: {cpu: 3}}]}")));
  const auto kata = std::make_shared<api::RuntimeClass>(api::read<api::RuntimeClass>(
      test::flow("overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {zone: a}}")));
  const PodDefaults defaults{
      {&range, 1}, [&](const std::string& name) { return name == "kata" ? kata : nullptr; }};
  const auto created = [&](const char* requests, const char* spec) {
    return createdPod(*podView(requests, "", spec), defaults);
  };
  EXPECT_THAT(seatAll(zonedNodes(), created("", "runtimeClassName: kata")),
              testing::ElementsAre(2, 2, 0, 0));
  EXPECT_THAT(created("cpu=4", "")->constraints->unknown, testing::HasSubstr("above the max of 3"));
  EXPECT_THAT(created("", "runtimeClassName: gone")->constraints->unknown,
              testing::HasSubstr("RuntimeClass gone does not exist"));
}

TEST(CreatedPod, ItKeepsAwayFromItsOwnJobThoughTheTemplateLacksTheLabel) {
  for (const char* selection : {"labelSelector: {matchLabels: {job-name: train}}",
                                "labelSelector: {}, matchLabelKeys: [controller-uid]"}) {
    Snapshot snapshot = zonedNodes();
    snapshot.addPod(0, {podView("", "job-name=other,controller-uid=other")});
    const auto podTemplate = podView(
        "cpu=1", "",
        fmt::format(
            "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
            "[{{topologyKey: {}, {}}}]}}}}",
            kHost, selection));
    EXPECT_THAT(seatAll(snapshot, createdPod(*podTemplate, {}, {}, "own")),
                testing::ElementsAre(1, 1, 1, 1));
  }
}

}  // namespace
}  // namespace muster::fit
