#include <fmt/format.h>

#include <algorithm>

#include "base/names.h"
#include "base/scan.h"
#include "cli/audit/names.h"
#include "cli/audit/setup.h"
#include "cli/daily/commands.h"
#include "cli/output.h"
#include "cli/typing/typing.h"
#include "net/http.h"

namespace muster::cli {
namespace {

struct StopArguments {
  AuditArguments audit;
  std::vector<std::string> names;
  bool stops = false;
  bool drain = false;
  bool yes = false;
};

struct Switch {
  api::Resource resource;
  Key key;
  Uid uid;
  std::string title;
  // Of spec.active or spec.stopPolicy.
  Json wanted;
  bool already = false;
};

// Null unless the word is KIND/NAME of a queue.
const api::Resource* queueKindOf(const std::string& word) {
  if (word.find('/') == std::string::npos) return nullptr;
  const std::string kind = net::lowerCase(word.substr(0, word.find_first_of("./")));
  for (const char* name : {"clusterqueue", "clusterqueues", "cq"}) {
    if (kind == name) return &api::kClusterQueues;
  }
  for (const char* name : {"localqueue", "localqueues", "lq", "queue", "queues"}) {
    if (kind == name) return &api::kLocalQueues;
  }
  return nullptr;
}

// Finds every switch before any is thrown.
class SwitchFinder {
 public:
  SwitchFinder(const StopArguments& arguments, const AuditSetup& setup)
      : arguments_(arguments), setup_(setup), surveyor_(*setup.session, setup.accelerators) {
    surveyor_.keepEveryWorkload();
  }

  Outcome add(const std::string& word) {
    const api::Resource* kind = queueKindOf(word);
    return kind != nullptr ? addQueue(*kind, word.substr(word.find('/') + 1)) : addJob(word);
  }
  const std::vector<Switch>& found() const { return found_; }

 private:
  Outcome addQueue(api::Resource kind, const std::string& name) {
    if (!isDnsSubdomain(name)) return badInput({quoteExcerpt(name) + " cannot name a queue"});
    const Key key{kind.namespaced ? setup_.ns : "", name};
    kube::Reply reply = setup_.session->send({.resource = kind, .key = key});
    if (reply.code == 404 && kube::readStatus(reply).kindMissing) {
      kind.version = "v1beta1";
      reply = setup_.session->send({.resource = kind, .key = key});
    }
    const std::string title = kind.kind + " " + key.text();
    if (reply.code == 404)
      return badInput(
          {fmt::format("there is no {}; `muster list queues -A` shows the queues", title)});
    const auto queue = parseJson(reply.body);
    if (!reply.ok() || !queue)
      return failed({fmt::format("cannot read {}: {}", title, kube::describe(reply))});
    const std::string_view policy = !arguments_.stops  ? "None"
                                    : arguments_.drain ? "HoldAndDrain"
                                                       : "Hold";
    const std::string_view stored = asText(at(*queue, "spec", "stopPolicy"));
    found_.push_back({kind, key, api::readMetadata(*queue).uid, title, Json(policy),
                      (stored.empty() ? "None" : stored) == policy});
    return {};
  }

  Outcome addJob(const std::string& word) {
    if (!survey_) {
      auto survey = surveyor_.surveyAgain(setup_.ns, {});
      if (!survey) return failed(survey.error());
      survey_ = *std::move(survey);
    }
    std::set<std::string> titles;
    bool finished = false;
    for (const insight::WorkloadRecord& workload : survey_->evidence.workloads) {
      if (!goesBy(workload, word)) continue;
      if (workload.stage == insight::WorkloadRecord::Stage::Finished) {
        finished = true;
        continue;
      }
      const bool plainPods =
          !workload.owners.empty() && workload.owners.front().kind == api::kPods.kind;
      if (plainPods && arguments_.stops && workload.active && !arguments_.yes) {
        return badInput({fmt::format("stopping {} deletes its pods for good; add --yes to do that",
                                     printable(word))});
      }
      titles.insert(titleOf(workload));
      found_.push_back({surveyor_.workloads(), workload.key, workload.uid, titleOf(workload),
                        Json(!arguments_.stops), workload.active != arguments_.stops});
    }
    if (titles.size() > 1) {
      return badInput({printable(
          fmt::format("{} could mean {}; give one of these", word, fmt::join(titles, " or ")))});
    }
    if (!titles.empty()) return {};
    return badInput({finished ? printable(word) + " has finished" : unknownJob(word)});
  }

  static std::string titleOf(const insight::WorkloadRecord& workload) {
    return workload.owners.empty() ? "Workload/" + workload.key.name : insight::ownerName(workload);
  }

  std::string unknownJob(const std::string& word) const {
    const std::size_t name = word.find('/') + 1;
    Words known;
    for (const insight::WorkloadRecord& workload : survey_->evidence.workloads) {
      known.push_back(workload.owners.empty() ? workload.key.name : workload.owners.front().name);
    }
    const std::string meant = nearest(word.substr(name), known);
    return fmt::format("{} names no queued job in the namespace {}. {}", quoteExcerpt(word),
                       setup_.ns,
                       meant.empty() ? "For a queue, write queue/NAME or clusterqueue/NAME"
                                     : fmt::format("Did you mean `{}`?", printable(meant)));
  }

  const StopArguments& arguments_;
  const AuditSetup& setup_;
  ClusterSurveyor surveyor_;
  std::optional<Survey> survey_;
  std::vector<Switch> found_;
};

const char* effectOf(const Switch& change) {
  if (change.wanted == true || change.wanted == "None") return "resumed";
  if (change.wanted == "Hold") return "stopped: what runs may finish, and nothing new starts";
  if (change.wanted == "HoldAndDrain") return "stopped: what runs is evicted, and waits again";
  return "stopped: its pods end, and it stays out of the queue until it is resumed";
}

Outcome runStop(const StopArguments& arguments, const AuditSetup& setup) {
  SwitchFinder finder(arguments, setup);
  for (const std::string& word : arguments.names) {
    if (Outcome outcome = finder.add(word); outcome.code != ExitCode::Done) return outcome;
  }
  int failures = 0;
  for (const Switch& change : finder.found()) {
    const std::string title = printable(change.title);
    if (change.already) {
      fmt::print("{} is {}\n", title, arguments.stops ? "already stopped" : "not stopped");
      continue;
    }
    Json patch;
    ensure(patch, "metadata", "uid") = change.uid.text;
    ensure(patch, "spec", change.wanted.is_bool() ? "active" : "stopPolicy") = change.wanted;
    const kube::Reply reply = setup.session->send({.verb = kube::Verb::MergePatch,
                                                   .resource = change.resource,
                                                   .key = change.key,
                                                   .body = serialize(patch)});
    if (reply.ok()) {
      fmt::print("{} {}\n", title, effectOf(change));
    } else {
      ++failures;
      fmt::print(stderr, "{} is unchanged: {}\n", title, printable(kube::describe(reply)));
    }
  }
  if (failures == 0) return {};
  return failed({fmt::format("{} of {} changes failed", failures, finder.found().size())});
}

Outcome stopCommand(const StopArguments& arguments) {
  if (arguments.drain && std::ranges::none_of(arguments.names, [](const std::string& word) {
        return queueKindOf(word) != nullptr;
      })) {
    return badInput({"--drain is for a queue, such as queue/NAME or clusterqueue/NAME"});
  }
  return withAuditSetup(arguments.audit, [&](const AuditArguments&, const AuditSetup& setup) {
    return runStop(arguments, setup);
  });
}

StopArguments& addSwitchOptions(Command& command) {
  StopArguments& arguments = command.runs(stopCommand);
  addAccess(command, arguments.audit.access);
  addNamespace(command, arguments.audit.ns);
  command
      .option("names", &arguments.names,
              "A job's NAME or KIND/NAME, queue/NAME or clusterqueue/NAME")
      .offers(Offer::JobsAndQueues)
      .required();
  return arguments;
}

}  // namespace

void declareStop(Command& root) {
  Command& stop = root.command("stop", "Stop a job, or pause a queue");
  StopArguments& arguments = addSwitchOptions(stop);
  arguments.stops = true;
  stop.option("--drain", &arguments.drain, "Also evict what runs in a queue");
  stop.option("--yes", &arguments.yes, "Also stop plain pods, which cannot be resumed");
  stop.example("Take a job off its GPUs", "stop job/train");
  stop.example("Pause a queue, and let what runs finish", "stop queue/main -n vision");
  stop.example("Empty a ClusterQueue for maintenance", "stop clusterqueue/training --drain");

  Command& resume = root.command("resume", "Let a stopped job or queue go on");
  addSwitchOptions(resume);
  resume.example("Put a job back in line", "resume job/train");
  resume.example("Open a ClusterQueue again", "resume clusterqueue/training");
}

}  // namespace muster::cli
