#include <gmock/gmock.h>

#include <csignal>

#include "net/file.h"
#include "net/process.h"
#include "tests/support/local_server.h"
#include "tests/support/scratch.h"

namespace muster::net {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(EventLoop, ATaskWhoseHandleIsGoneNeverRunsEvenIfItWasDue) {
  EventLoop loop;
  std::string ran;
  Handle second;
  const Handle first = loop.after({}, [&] {
    ran += "1";
    second = {};
  });
  second = loop.after(1us, [&] { ran += "2"; });
  const Handle third = loop.after(1ms, [&] { ran += "3"; });
  EXPECT_EQ(ran, "");
  test::runUntil(loop, [&] { return ran.ends_with("3"); });
  EXPECT_EQ(ran, "13");
}

TEST(EventLoop, SignalsAndPostsFromOtherThreadsRunOnTheLoop) {
  EventLoop loop;
  int signals = 0;
  const Handle watching = loop.onSignal({SIGUSR1}, [&](int signal) {
    EXPECT_EQ(signal, SIGUSR1);
    ++signals == 2 ? loop.stop() : void(raise(SIGUSR1));
  });
  std::thread([&] { loop.post([] { raise(SIGUSR1); }); }).join();
  loop.run();
  EXPECT_EQ(signals, 2);
}

TEST(Process, ArgumentsStayTextAndBothOutputsAreKept) {
  const auto output = runProcess(
      {.program = "sh",
       .args = {"-c", R"(printf %s "$1 $HOME"; echo no >&2; exit 3)", "sh", "$(id); 'x'"},
       .env = {{"HOME", "elsewhere"}}});
  ASSERT_TRUE(output);
  EXPECT_EQ(output->out, "$(id); 'x' elsewhere");
  EXPECT_EQ(output->err, "no\n");
  EXPECT_EQ(output->exitCode, 3);
}

TEST(Process, AProgramThatIsMissingOrPassesALimitIsAnErrorThatSaysSo) {
  const std::vector<std::pair<Command, const char*>> cases{
      {{.program = "muster-no-such-program"}, "cannot run muster-no-such-program: No such file"},
      {{.program = "sleep", .args = {"600"}, .timeout = 20ms}, "sleep did not end within 20ms"},
      {{.program = "yes", .maxOutputBytes = 100}, "yes printed more than 100 bytes"},
  };
  for (const auto& [command, message] : cases) {
    const auto output = runProcess(command);
    ASSERT_FALSE(output);
    EXPECT_THAT(output.error().message, HasSubstr(message));
  }
}

TEST(File, WritingReplacesTheContentAndSetsTheMode) {
  const test::ScratchFolder folder;
  const std::string path = folder.write("file", "a longer, older text");
  const std::string content("new\0text", 8);
  ASSERT_TRUE(writeFile(path, content, 0640));
  EXPECT_EQ(*readFile(path, 8), content);
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0640));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(File, AnErrorNamesThePathAndTheCause) {
  const test::ScratchFolder folder;
  const std::string missing = folder.path() + "/missing/file";
  EXPECT_THAT(readFile(missing).error().message, HasSubstr(missing + ": No such file"));
  EXPECT_THAT(writeFile(missing, "").error().message, HasSubstr(missing + ": No such file"));
  EXPECT_THAT(readFile(folder.path()).error().message, HasSubstr("Is a directory"));
  EXPECT_THAT(readFile(folder.write("big", "12345"), 4).error().message,
              HasSubstr("larger than 4"));
}

}  // namespace
}  // namespace muster::net
