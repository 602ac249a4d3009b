#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "install/manifests.h"
#include "kube/session.h"
#include "net/file.h"
#include "net/process.h"
#include "sandbox/control.h"
#include "sandbox/credentials.h"
#include "sandbox/machines/provider.h"
#include "sandbox/nodes.h"
#include "sandbox/sandbox.h"
#include "sandbox/supervisor.h"
#include "sandbox/workers.h"

namespace muster::sandbox {
namespace {

constexpr const char* kReadyFile = "ready";
constexpr std::chrono::minutes kSetUpPatience(2);
const api::Resource kServiceAccounts{"", "v1", "ServiceAccount", "serviceaccounts", true};

Result<> startStage(const Folder& folder, const Plan& plan, int stage) {
  std::vector<Component> components;
  std::vector<std::string> names;
  for (const Component& component : plan.components) {
    if (component.stage != stage) continue;
    components.push_back(component);
    names.push_back(component.name);
  }
  if (!names.empty()) fmt::print(stderr, "Starting {}\n", fmt::join(names, ", "));
  return startComponents(folder, components);
}

// Takes a folder with a plan to a cluster that is ready.
class SetUp {
 public:
  SetUp(const Folder& folder, const Options& options, const Plan& plan, kube::ClusterAccess access)
      : folder_(folder), options_(options), plan_(plan), session_(std::move(access)) {}

  Result<> run() {
    Result<> done = startStage(folder_, plan_, 0);
    if (done && !options_.apiOnly) done = registerNodes();
    if (done && options_.machines) done = machines::defineKinds(session_);
    if (done && options_.replicas > 0) done = installMuster();
    if (done && options_.replicas > 0) done = issueToken();
    if (done) done = startStage(folder_, plan_, 1);
    if (done) done = startStage(folder_, plan_, kMusterStage);
    if (done && !options_.apiOnly) done = awaitSchedulable();
    if (done) done = bringWorkersUp(folder_, options_);
    if (done) done = registerWorkers(session_, folder_, options_.ns);
    return done ? net::writeFile(folder_.state(kReadyFile), "") : done;
  }

 private:
  Result<> registerNodes() {
    fmt::print(stderr, "Registering {} simulated nodes with {} GPUs each\n", options_.nodes,
               options_.gpusPerNode);
    for (int number = 1; number <= options_.nodes; ++number) {
      const std::string name = fmt::format("node-{}", number);
      Json node = makeNode(name, options_.gpusPerNode);
      const int rack = (number - 1) / options_.nodesPerRack;
      putInRack(node, rack / options_.racksPerBlock + 1, rack + 1);
      const auto created = session_.fetch(
          {.verb = kube::Verb::Create, .resource = api::kNodes, .body = serialize(node)});
      if (!created)
        return Error{fmt::format("cannot create {}: {}", name, created.error().message)};
    }
    return {};
  }

  Result<> installMuster() {
    fmt::print(stderr, "Installing muster\n");
    const auto output = net::runProcess(
        {.program = folder_.bin() / "muster",
         .args = {"install", "--kubeconfig", folder_.kubeconfig(), "--config", folder_.config(),
                  "--advertise", fmt::format("localhost:{}", plan_.webhookPort)},
         .timeout = kSetUpPatience});
    if (!output) return output.error();
    auto logged = net::writeFile(folder_.log("install"), output->out + output->err);
    if (output->exitCode == 0) return logged;
    return Error{fmt::format("`muster install` failed:\n{}", output->err)};
  }

  Result<> issueToken() {
    Json request;
    ensure(request, "spec", "expirationSeconds") =
        std::chrono::seconds(std::chrono::days(365)).count();
    const auto reply = session_.fetch({.verb = kube::Verb::Create,
                                       .resource = kServiceAccounts,
                                       .key = {options_.ns, install::kServiceAccount},
                                       .subresource = "token",
                                       .body = serialize(request)});
    if (!reply) return Error{"cannot get a token for muster: " + reply.error().message};
    return writeTokenKubeconfig(folder_, plan_.server, asText(at(*reply, "status", "token")));
  }

  // A pod needs an untainted node and its namespace's default account.
  Result<> awaitSchedulable() {
    return waitFor("the nodes to become Ready", kSetUpPatience, [&]() -> Result<bool> {
      if (!session_.send({.resource = kServiceAccounts, .key = {"default", "default"}}).ok()) {
        return false;
      }
      const auto nodes = session_.list({.verb = kube::Verb::List, .resource = api::kNodes});
      return nodes && std::ranges::all_of(*nodes, [](const Json& node) {
               return items(at(node, "spec", "taints")).empty();
             });
    });
  }

  const Folder& folder_;
  const Options& options_;
  const Plan& plan_;
  kube::Session session_;
};

// The supervisor inherits `held`, and so keeps the folder locked and the ports reserved.
Result<> superviseWhile(const Folder& folder, const std::vector<Descriptor>& held,
                        const std::function<Result<>()>& setUp) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Error{"cannot make a socket pair: " + std::generic_category().message(errno)};
  }
  const Descriptor theirs(ends[0]);
  const Descriptor lifeline(ends[1]);
  Launch launch{
      .command = {folder.bin() / "muster", "sandbox", "supervise", "--dir", folder.root()},
      .log = folder.log(kSupervisor),
      .input = theirs.get(),
      .diesWithParent = false};
  for (const Descriptor& each : held) launch.inherited.push_back(each.get());
  failWaitsOnInterrupt();
  const auto supervisor = spawn(launch);
  if (!supervisor) return supervisor.error();

  Result<> done = waitFor("the supervisor", kSetUpPatience, [&]() -> Result<bool> {
    if (!isAlive(*supervisor)) return Error{"the supervisor ended at once"};
    return isUp(folder);
  });
  if (done) done = setUp();
  if (done && send(lifeline.get(), "!", 1, MSG_NOSIGNAL) == 1) return {};

  if (auto ended = endProcess(*supervisor, std::chrono::seconds(30)); !ended) return ended;
  waitpid(supervisor->pid, nullptr, 0);
  for (const Folder& worker : workersOf(folder)) {
    if (auto ended = endAll(worker); !ended) return ended;
  }
  return Error{fmt::format("{}\nThe sandbox is stopped. Its logs are in {}",
                           done ? "the supervisor ended" : done.error().message,
                           folder.logs().string())};
}

Result<> resume(const Folder& folder, const Options& options) {
  const auto plan = readPlan(folder);
  if (!plan) return plan.error();
  if (access(folder.state(kReadyFile).c_str(), F_OK) != 0) {
    return Error{fmt::format("a sandbox is starting in {} now", folder.root().string())};
  }
  if (plan->fingerprint != fingerprintOf(options)) {
    return Error{fmt::format(
        "the sandbox in {} is up with other options; take it down first, or give another --name",
        folder.root().string())};
  }
  Result<> done;
  for (int stage = 0; done && stage <= kMusterStage; ++stage) {
    done = startStage(folder, *plan, stage);
  }
  return done ? bringWorkersUp(folder, options) : done;
}

}  // namespace

Result<> up(const Folder& folder, const Options& options) {
  if (isUp(folder)) return resume(folder, options);
  if (options.workers > 0 && options.replicas == 0) {
    return Error{"a sandbox without muster can have no workers"};
  }
  auto lock = folder.claim();
  if (!lock) return lock.error();
  if (auto ended = takeWorkersDown(folder); !ended) return ended;
  std::vector<Descriptor> held;
  held.push_back(*std::move(lock));

  const auto plan = makePlan(folder, options, held);
  if (!plan) return plan.error();
  auto written = writePlan(folder, *plan);
  if (written) written = writeCredentials(folder, plan->server);
  if (!written) return written;
  const auto access = kube::loadClusterAccess({.kubeconfig = folder.kubeconfig()});
  if (!access) return access.error();
  return superviseWhile(folder, held, [&] { return SetUp(folder, options, *plan, *access).run(); });
}

}  // namespace muster::sandbox
