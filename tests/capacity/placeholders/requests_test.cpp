#include <fmt/format.h>

#include "tests/capacity/autoscale/expect.h"

namespace muster::test::scaling {
namespace {

// Nodes with one GPU each, and a kube-scheduler that the test drives.
class PlaceholderBed : public ScalingBed {
 public:
  PlaceholderBed() : ScalingBed(AutoscalerMode::NodesOnly) { settings.placeholders.enabled = true; }

  void ask(const char* name, int pods) {
    add(requestObject(name, pods, api::provisioning::kPlaceholderClass));
    run(1s);
  }

  Uid uidOf(const char* request) { return api::readMetadata(get(kRequest, request)).uid; }

  std::vector<std::string> placeholders(const char* request) {
    std::vector<std::string> found = names("Pod");
    std::erase_if(found, [&](const std::string& name) {
      const api::ObjectMeta meta = api::readMetadata(get("Pod", name));
      return meta.controller()->name != request;
    });
    return found;
  }

  // A new node goes to one of the request's placeholders.
  void give(const char* request, int nodes) {
    for (int i = 0; i < nodes; ++i) add(nodeObject(fmt::format("n{}", names("Node").size())));
    schedule(request);
  }

  void schedule(const char* request) {
    std::vector<std::string> free = names("Node");
    for (const std::string& pod : names("Pod")) std::erase(free, nodeOf(pod));
    for (const std::string& pod : placeholders(request)) {
      if (free.empty() || !nodeOf(pod).empty()) continue;
      Json bound = json(R"({"status": {"phase": "Running", "conditions": null}})");
      ensure(bound, "spec", "nodeName") = free.back();
      free.pop_back();
      patch("Pod", pod, bound);
    }
  }

 private:
  std::string nodeOf(const std::string& pod) {
    return std::string(asText(at(get("Pod", pod), "spec", "nodeName")));
  }
};

PlaceholderBed allRunning(int pods) {
  PlaceholderBed bed;
  bed.ask("train", pods);
  bed.give("train", pods);
  bed.run();
  return bed;
}

TEST(Placeholders, AreNotMadeUnlessTheyAreEnabled) {
  PlaceholderBed bed;
  bed.settings.placeholders.enabled = false;
  bed.ask("train", 2);
  EXPECT_THAT(bed.names("Pod"), IsEmpty());
  EXPECT_EQ(bed.condition("train", "Accepted"), "");
}

TEST(Placeholders, ProvisionARequestOnlyWhileAllOfThemRun) {
  PlaceholderBed bed;
  bed.ask("train", 3);
  bed.give("train", 2);
  bed.run(1s);
  EXPECT_EQ(bed.condition("train"), "False NodesAreStarting: 2 of 3 placeholder pods running");
  bed.give("train", 1);
  bed.run();
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  EXPECT_THAT(bed.steered(), IsEmpty());

  bed.remove("Pod", bed.placeholders("train").front());
  bed.run(1s);
  EXPECT_THAT(bed.condition("train"), StartsWith("False NodesAreStarting: 2 of 3"));
  bed.schedule("train");
  bed.patch("Node", "n0", json(R"({"status": {"conditions": null}})"));
  bed.run(1s);
  EXPECT_THAT(bed.condition("train"), StartsWith("False NodesAreStarting: 2 of 3"));
  EXPECT_THAT(bed.placeholders("train"), SizeIs(3));
}

TEST(Placeholders, ThatHaveEndedAreReplacedAfterAPause) {
  PlaceholderBed bed = allRunning(1);
  const std::string name = bed.placeholders("train").front();
  bed.patch("Pod", name, json(R"({"status": {"phase": "Failed"}})"));
  bed.run(5s);
  EXPECT_EQ(at(bed.get("Pod", name), "status", "phase"), "Failed");
  bed.run(5s);
  EXPECT_EQ(at(bed.get("Pod", name), "status", "phase"), nullptr);
  EXPECT_THAT(bed.placeholders("train"), ElementsAre(name));
}

TEST(Placeholders, WhereTheJobsPodCouldNotFollowCountForNothingAndAreMadeAgain) {
  for (const char* fault :
       {R"({"spec": {"unschedulable": true}})",
        R"({"spec": {"taints": [{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]}})",
        R"({"status": {"allocatable": {"nvidia.com/gpu": "0"}}})"}) {
    SCOPED_TRACE(fault);
    PlaceholderBed bed;
    bed.ask("train", 2);
    bed.give("train", 1);
    bed.patch("Node", "n0", json(fault));
    bed.give("train", 1);
    bed.run(10s);
    EXPECT_THAT(bed.condition("train"), StartsWith("False NodesAreStarting: 1 of 2"));
    bed.give("train", 1);
    bed.run();
    EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  }
}

TEST(Placeholders, GoOneForEachPodThatComes) {
  PlaceholderBed bed = allRunning(3);
  for (int pods = 1; pods <= 3; ++pods) {
    bed.addConsumer("train", pods);
    bed.run(1min);
    EXPECT_THAT(bed.placeholders("train"), SizeIs(3 - pods));
    EXPECT_THAT(bed.condition("train"), StartsWith("True"));
  }
  for (int pod = 1; pod <= 3; ++pod) bed.addConsumer("train", pod, fmt::format("n{}", pod - 1));
  bed.run();
  EXPECT_THAT(bed.condition("train", "BookingExpired"), HasSubstr("Consumed"));
}

TEST(Placeholders, AllGoIfAnAdmittedJobCannotMakeItsFirstPod) {
  PlaceholderBed bed = allRunning(2);
  bed.run(1min);
  bed.admittedAt[bed.uidOf("train")] = bed.now();
  bed.run(9s);
  EXPECT_THAT(bed.placeholders("train"), SizeIs(2));
  bed.run(1s);
  EXPECT_THAT(bed.placeholders("train"), IsEmpty());
  EXPECT_THAT(bed.condition("train"), StartsWith("True"));
}

TEST(Placeholders, GoWithTheirRequestHoweverItEnds) {
  PlaceholderBed late;
  late.ask("train", 3);
  late.give("train", 2);
  late.run(35min);
  EXPECT_THAT(late.condition("train", "Failed"), AllOf(HasSubstr("Expired"), HasSubstr("2 of 3")));
  PlaceholderBed unused = allRunning(2);
  unused.run(10min);
  EXPECT_THAT(unused.condition("train", "BookingExpired"), HasSubstr("2 pods did not come"));
  PlaceholderBed deleted = allRunning(2);
  deleted.remove(kRequest, "train");
  deleted.run();
  for (PlaceholderBed* bed : {&late, &unused, &deleted}) EXPECT_THAT(bed->names("Pod"), IsEmpty());
}

TEST(Placeholders, CannotStandInForAPodThatNamesItsNode) {
  PlaceholderBed bed;
  bed.patch("PodTemplate", "worker", json(R"({"template": {"spec": {"nodeName": "n0"}}})"));
  bed.ask("train", 1);
  bed.run(2min);
  EXPECT_THAT(bed.condition("train", "Failed"), HasSubstr("sets nodeName"));
  EXPECT_THAT(bed.names("Pod"), IsEmpty());
}

TEST(Turns, TheOlderGangTakesWhatMakesItWhole) {
  PlaceholderBed bed;
  bed.ask("old", 4);
  bed.ask("new", 4);
  bed.give("old", 1);
  bed.give("new", 2);
  bed.run(1min);
  EXPECT_THAT(bed.placeholders("new"), SizeIs(4)) << "three nodes help neither";

  bed.give("new", 1);
  bed.run(1s);
  EXPECT_THAT(bed.placeholders("new"), IsEmpty());
  EXPECT_THAT(bed.condition("new"), HasSubstr("another gang goes first"));
  bed.schedule("old");
  bed.run();
  EXPECT_THAT(bed.condition("old"), StartsWith("True"));
  EXPECT_THAT(bed.placeholders("new"), SizeIs(4));
}

TEST(Turns, AGangThatHasWaitedHalfItsTimeLetsASmallerOnePass) {
  PlaceholderBed bed;
  bed.ask("large", 9);
  bed.ask("small", 3);
  bed.give("large", 2);
  bed.give("small", 2);
  bed.run(17min);
  EXPECT_THAT(bed.placeholders("large"), SizeIs(9));
  bed.run(1min);
  bed.schedule("small");
  bed.run();
  EXPECT_THAT(bed.condition("small"), StartsWith("True"));
  EXPECT_THAT(bed.placeholders("large"), SizeIs(9));
}

TEST(Turns, NoGangBecomesWholeInRoomThatIsBeingHandedOver) {
  PlaceholderBed bed = allRunning(2);
  bed.ask("next", 1);
  bed.addConsumer("train", 1);
  bed.run();
  bed.schedule("next");
  bed.run(1s);
  EXPECT_THAT(bed.condition("next"), StartsWith("False"));
  EXPECT_THAT(bed.placeholders("next"), IsEmpty());
}

TEST(Turns, AGangForOtherNodesDoesNotWait) {
  PlaceholderBed bed;
  bed.add(nodeObject("n0"));
  bed.ask("first", 1);
  Json elsewhere = templateObject();
  ensure(elsewhere, "metadata", "name") = "elsewhere";
  ensure(elsewhere, "template", "spec", "nodeSelector", "pool") = "other";
  bed.add(elsewhere);
  Json apart = requestObject("apart", 1, api::provisioning::kPlaceholderClass);
  ensure(ensure(apart, "spec", "podSets").get_array()[0], "podTemplateRef", "name") = "elsewhere";
  bed.add(apart);
  bed.ask("rival", 1);
  EXPECT_THAT(bed.placeholders("apart"), SizeIs(1));
  EXPECT_THAT(bed.placeholders("rival"), IsEmpty());
}

TEST(Turns, TwoGangsDoNotShareOutAResourceQuota) {
  PlaceholderBed bed;
  bed.ask("old", 2);
  bed.ask("new", 2);
  bed.remove("Pod", bed.placeholders("old").front());
  bed.refusedPlaceholders[bed.uidOf("old")] = "exceeded quota";
  bed.run(1s);
  EXPECT_THAT(bed.condition("old"), HasSubstr("cannot make more: exceeded quota"));
  EXPECT_THAT(bed.placeholders("new"), IsEmpty());
}

}  // namespace
}  // namespace muster::test::scaling
