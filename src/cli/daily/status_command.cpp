#include <fmt/core.h>

#include <thread>

#include "api/pause.h"
#include "cli/audit/rendering.h"
#include "cli/audit/setup.h"
#include "cli/daily/commands.h"
#include "cli/daily/overview.h"
#include "survey/usage.h"

namespace muster::cli {
namespace {

struct StatusArguments {
  AuditArguments audit;
  bool watch = false;
};

class StatusScreen {
 public:
  StatusScreen(const AuditArguments& arguments, const AuditSetup& setup)
      : arguments_(arguments),
        setup_(setup),
        ns_(arguments.allNamespaces ? "" : arguments.ns),
        ownNamespace_(survey::installedNamespace(*setup.session)) {
    if (ns_.empty() && !arguments.allNamespaces && !maySeeAll()) ns_ = setup.ns;
  }

  Outcome printOnce() {
    const auto survey = look();
    if (!survey) return failed(survey.error());
    printWarnings(survey->warnings);
    if (arguments_.output == "json" || arguments_.output == "yaml") {
      const std::set<View> views{View::Totals, View::Queues};
      printDocument({reportOf(*survey), survey->evidence, views, ns_, survey->warnings},
                    arguments_.output);
    } else {
      fmt::print("{}", frameOf(*survey));
    }
    return {};
  }

  // Until it is interrupted, or nobody reads it.
  Outcome watch() {
    for (;;) {
      const auto began = std::chrono::steady_clock::now();
      const auto survey = look();
      std::string frame = survey ? frameOf(*survey) : "";
      for (const std::string& warning :
           survey ? survey->warnings : std::vector{survey.error().message}) {
        frame += terminal_.paint("Warning: " + printable(warning), Ink::Yellow) + "\n";
      }
      fmt::print("{}{}", terminal_.interactive ? "\x1b[H\x1b[J" : "",
                 terminal_.interactive ? frame : frame + "\n");
      if (std::fflush(stdout) != 0) return {};
      // Each look lists the pods, which must not keep a large cluster's API server busy.
      const auto took = std::chrono::steady_clock::now() - began;
      std::this_thread::sleep_for(
          std::max<std::chrono::nanoseconds>(std::chrono::seconds(2), 5 * took));
    }
  }

 private:
  bool maySeeAll() const {
    return setup_.session->send({.verb = kube::Verb::List, .resource = api::kPods, .limit = 1})
               .code != 403;
  }

  Result<Survey> look() {
    auto survey = ClusterSurveyor(*setup_.session, setup_.accelerators).survey(ns_);
    if (!survey) return survey;
    // A tenant is not told each time that nodes and ClusterQueues are not theirs to read.
    if (!ns_.empty() && survey->evidence.has(api::kPods)) survey->warnings.clear();
    if (!setup_.prometheus) return survey;
    if (survey->evidence.now >= measureAgain_) {
      activity_ = readActivity(setup_);
      measureAgain_ =
          survey->evidence.now + std::min<Duration>(setup_.idleWindow / 4, std::chrono::minutes(1));
    }
    if (activity_) {
      survey->evidence.activity = *activity_;
    } else {
      survey->warnings.push_back(activity_.error().message + ". Busy and idle GPUs are not shown");
    }
    return survey;
  }

  insight::Report reportOf(const Survey& survey) const {
    return insight::audit(survey.evidence, setup_.accelerators, setup_.tolerances);
  }

  std::string frameOf(const Survey& survey) const {
    std::string frame = formatOverview(reportOf(survey), survey.evidence, ns_, terminal_);
    const auto own =
        setup_.session->fetch({.resource = api::kNamespaces, .key = {"", ownNamespace_}});
    const auto pause = own ? api::readPause(api::readMetadata(*own)) : std::nullopt;
    if (pause)
      frame +=
          "\n" + terminal_.paint("muster is " + printable(api::describe(*pause)), Ink::Red) + "\n";
    return frame;
  }

  const AuditArguments& arguments_;
  const AuditSetup& setup_;
  std::string ns_;
  std::string ownNamespace_;
  Terminal terminal_ = Terminal::ofStdout();
  Result<std::shared_ptr<const insight::Activity>> activity_;
  Time measureAgain_;
};

Outcome statusCommand(const StatusArguments& arguments) {
  return withAuditSetup(arguments.audit, [&](const AuditArguments& audit, const AuditSetup& setup) {
    printWarnings(setup.warnings);
    StatusScreen screen(audit, setup);
    return arguments.watch ? screen.watch() : screen.printOnce();
  });
}

}  // namespace

void declareStatus(Command& root) {
  Command& command = root.command("status", "Show where the GPUs are, on one screen");
  StatusArguments& arguments = command.runs(statusCommand);
  addSurveyOptions(command, arguments.audit);
  addOutput(command, arguments.audit.output);
  command.option("-w,--watch", &arguments.watch, "Keep it up to date, until Ctrl-C")
      .excludes("--output");
  command.example("All namespaces, or your own if you may not see the others", "status");
  command.example("Follow one team", "status -n vision --watch");
}

}  // namespace muster::cli
