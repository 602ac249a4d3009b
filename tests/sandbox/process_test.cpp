#include "sandbox/process.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

namespace muster::sandbox {
namespace {

TEST(SandboxProcess, APidThatPassedToAnotherProcessIsNeverSignalled) {
  const auto child = spawn({.command = {"/bin/sleep", "60"}, .log = "/dev/null"});
  ASSERT_TRUE(child);
  const ProcessId formerOwner{child->pid, child->birth + "0"};
  EXPECT_TRUE(isAlive(*child));
  EXPECT_FALSE(isAlive(formerOwner));

  sendSignal(formerOwner, SIGKILL);
  sendSignal(*child, SIGTERM);
  int status = 0;
  waitpid(child->pid, &status, 0);
  EXPECT_EQ(describeExit(status), "was killed by signal 15");
  EXPECT_FALSE(isAlive(*child));
}

}  // namespace
}  // namespace muster::sandbox
