#include "sandbox/pod_script.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/json_literal.h"

namespace muster::sandbox {
namespace {

using namespace std::chrono_literals;

Result<PodScript> scriptOf(std::string_view containers, std::string_view annotations = "") {
  return readScript(test::json(
      fmt::format(R"({{"metadata":{{"annotations":{{{}}}}},"spec":{{"containers":[{}]}}}})",
                  annotations, containers)));
}

TEST(PodScript, RunsForTheSleepInItsCommand) {
  const std::vector<std::pair<std::string, PodScript>> cases = {
      {R"({})", {}},
      {R"({"command":["python","train.py"]})", {}},
      {R"({"command":["sleep","5"]})", {5s}},
      {R"({"command":["/bin/sleep"],"args":["1.5m"]})", {90s}},
      {R"({"command":["sh","-c"],"args":["echo hi;sleep 2 && sleep 0.5\n"]})", {2500ms}},
      {R"({"args":["sleep 3; exit 7; sleep 9"]})", {3s, 7}},
      {R"({"args":["exit 1"]})", {0s, 1}},
      {R"({"args":["sleep","infinity"]})", {}},
      {R"({"args":["sleep","nan"]})", {}},
      {R"({"args":["sleep","1e300"]})", {}},
      {R"({"args":["sleep $TIME; exit 1"]})", {}},
      {R"({"args":["while true; do sleep 1; done"]})", {}},
      {R"({"args":["sleep 1"]},{"args":["sleep 4"]},{})", {4s}},
  };
  for (const auto& [containers, expected] : cases) {
    EXPECT_EQ(*scriptOf(containers), expected) << containers;
  }
}

TEST(PodScript, AnnotationsOverrideTheCommand) {
  EXPECT_EQ(*scriptOf(R"({"args":["sleep 1"]})",
                      R"("sandbox.muster.dev/run-time":"1m", "sandbox.muster.dev/exit-code":"3",
                         "sandbox.muster.dev/ready":"false",
                         "sandbox.muster.dev/termination-time":"20s")"),
            (PodScript{60s, 3, false, 20s}));
}

TEST(PodScript, ABadAnnotationIsNamed) {
  for (const char* name : {"run-time", "exit-code", "ready", "termination-time"}) {
    const auto script = scriptOf("{}", fmt::format(R"("sandbox.muster.dev/{}":"-1s")", name));
    ASSERT_FALSE(script) << name;
    EXPECT_THAT(script.error().message, testing::HasSubstr(name));
  }
}

}  // namespace
}  // namespace muster::sandbox
