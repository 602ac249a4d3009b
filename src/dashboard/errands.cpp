#include "dashboard/errands.h"

#include "dashboard/gate.h"

namespace muster::dashboard {
namespace {

void runErrand(survey::AuditSetup setup, kube::ClusterAccess access, const Errands::Work& work,
               const net::Respond& respond) {
  try {
    setup.session = std::make_unique<kube::Session>(std::move(access));
    respond(work(setup));
  } catch (const std::exception& failure) {
    respond(refusal(500, failure.what()));
  }
}

}  // namespace

void Errands::start(const Viewer& viewer, std::string ns, Work work, net::Respond respond) {
  running_.remove_if([](const std::future<void>& errand) {
    return errand.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (running_.size() >= kMostAtOnce)
    return respond(refusal(429, "the dashboard is busy; try again in a moment"));
  survey::AuditSetup setup = viewer.setupWithoutSession();
  setup.ns = std::move(ns);
  running_.push_back(std::async(std::launch::async, runErrand, std::move(setup), viewer.access(),
                                std::move(work), std::move(respond)));
}

}  // namespace muster::dashboard
