#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "api/config.h"
#include "api/kinds.h"
#include "base/scan.h"
#include "cli/cluster_commands.h"
#include "cli/output.h"
#include "cli/pause/pause.h"
#include "survey/installation.h"

namespace muster::cli {
namespace {

// It is repeated in the status of Workloads and in an event.
constexpr std::size_t kLongestPauseReason = 500;

struct PauseArguments {
  kube::AccessOptions access;
  std::string wish = "status";
  std::string reason;
  std::string timeout = "10s";
  std::string output = "table";
};

// Empty if the server does not say.
std::string nameOfCaller(kube::Session& session) {
  const api::Resource reviews{"authentication.k8s.io", "v1", "SelfSubjectReview",
                              "selfsubjectreviews"};
  const JsonObject review{{"apiVersion", reviews.apiVersion()}, {"kind", reviews.kind}};
  const auto reply =
      session.fetch({.verb = kube::Verb::Create, .resource = reviews, .body = serialize(review)});
  return reply ? std::string(asText(at(*reply, "status", "userInfo", "username"))) : "";
}

// Whether the leader has said in time that it has seen this version of the Namespace.
Result<bool> leaderConfirms(kube::Session& session, const api::ObjectMeta& ns, Duration patience) {
  const kube::Request events{
      .verb = kube::Verb::List,
      .resource = api::kEvents,
      .key = {"default", ""},
      .fieldSelector = fmt::format("involvedObject.uid={},reason={}", ns.uid.text,
                                   api::readPause(ns) ? api::kPausedEvent : api::kResumedEvent)};
  const auto isRecent = [&](const Json& event) {
    return ResourceVersion{asText(at(event, "involvedObject", "resourceVersion"))} >=
           ns.resourceVersion;
  };
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    const auto found = session.list(events);
    if (!found) return found.error();
    if (std::ranges::any_of(*found, isRecent)) return true;
    if (std::chrono::steady_clock::now() >= deadline) return false;
  }
}

void printPause(const std::optional<api::Pause>& pause, const std::string& output) {
  if (output != "json" && output != "yaml") {
    return fmt::print("muster is {}\n", pause ? printable(api::describe(*pause)) : "not paused");
  }
  const api::Pause shown = pause.value_or(api::Pause{});
  const auto orNull = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json document;
  ensure(document, "paused") = pause.has_value();
  ensure(document, "since") = orNull(shown.since ? formatTime(*shown.since) : "");
  ensure(document, "by") = orNull(shown.by);
  ensure(document, "reason") = orNull(shown.reason);
  fmt::print("{}", formatDocument(document, output));
}

// A second `on` keeps who began the pause and when.
std::optional<api::Pause> wantedPause(kube::Session& session, const PauseArguments& arguments,
                                      std::optional<api::Pause> pause) {
  if (arguments.wish == "status") return pause;
  if (arguments.wish == "off") return std::nullopt;
  if (!pause) {
    pause = api::Pause{.by = nameOfCaller(session),
                       .since = std::chrono::floor<Duration>(std::chrono::system_clock::now())};
  }
  if (!arguments.reason.empty()) pause->reason = arguments.reason;
  return pause;
}

Result<> changePause(kube::Session& session, const PauseArguments& arguments, Duration patience) {
  const auto ns = survey::namespaceOfMuster(session);
  if (!ns) return ns.error();
  const auto before = survey::fetchPause(session, *ns);
  if (!before) return before.error();
  const std::optional<api::Pause> wanted = wantedPause(session, arguments, *before);
  if (wanted == *before) {
    printPause(wanted, arguments.output);
    return {};
  }
  const auto stored = session.fetch({.verb = kube::Verb::MergePatch,
                                     .resource = api::kNamespaces,
                                     .key = {"", *ns},
                                     .body = serialize(api::pausePatch(wanted)),
                                     .fieldManager = "muster-pause"});
  if (!stored) return Error{"nothing was changed: " + stored.error().message};
  const api::ObjectMeta after = api::readMetadata(*stored);
  if (wanted.has_value() != before->has_value() && patience > Duration(0)) {
    const auto confirmed = leaderConfirms(session, after, patience);
    if (!confirmed || !*confirmed) {
      printProgress(fmt::format(
          "Warning: this is stored, but {}. It holds from when a leader reads it; `muster doctor` "
          "shows whether muster runs",
          confirmed ? "no leader has confirmed it within " + formatDuration(patience)
                    : "the leader's confirmation cannot be read: " + confirmed.error().message));
    }
  }
  printPause(api::readPause(after), arguments.output);
  return {};
}

Outcome pauseCommand(const PauseArguments& arguments) {
  const auto patience = parseDuration(arguments.timeout);
  if (!patience || *patience < Duration(0) || *patience > std::chrono::hours(1)) {
    return badInput({fmt::format("--timeout is {}; give a duration of up to an hour, such as 30s",
                                 quoteExcerpt(arguments.timeout))});
  }
  if (!arguments.reason.empty() && arguments.wish != "on") {
    return badInput({"--reason goes with `pause on`"});
  }
  if (arguments.reason.size() > kLongestPauseReason) {
    return badInput({fmt::format("--reason may have {} bytes at most", kLongestPauseReason)});
  }
  return withSession(arguments.access, [&](kube::Session& session) {
    return changePause(session, arguments, *patience);
  });
}

}  // namespace

Result<> checkNotPaused(kube::Session& session) {
  const auto pause = survey::knownPause(session);
  if (!pause) return {};
  return Error{fmt::format("nothing was changed, since muster is {}. Run `muster pause off` first",
                           printable(api::describe(*pause)))};
}

void declarePause(Command& root) {
  Command& command =
      root.command("pause", "Halt admission, eviction, reclaim and scaling during an incident");
  PauseArguments& arguments = command.runs(pauseCommand);
  command.option("state", &arguments.wish, "Without it, show whether muster is paused")
      .oneOf({"on", "off", "status"});
  addAccess(command, arguments.access);
  command.option("--reason", &arguments.reason, "Why. The owners of waiting jobs see it")
      .type("TEXT");
  command.option("--timeout", &arguments.timeout, "How long to wait for the leader to confirm")
      .type("DURATION")
      .showDefault();
  addOutput(command, arguments.output);
  command.example("Halt every decision", "pause on --reason storage-outage");
  command.example("See whether it is paused, by whom, since when and why", "pause");
  command.example("Go on", "pause off");
}

}  // namespace muster::cli
