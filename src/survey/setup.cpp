#include "survey/setup.h"

#include "insight/audit/activity_query.h"
#include "prometheus/client.h"

namespace muster::survey {

Result<std::shared_ptr<const insight::Activity>> readActivity(const AuditSetup& setup) {
  const auto answer =
      prom::Session(*setup.prometheus).query(insight::activityQuery(setup.idleWindow));
  if (!answer) return answer.error();
  return std::make_shared<const insight::Activity>(
      insight::activityOf(answer->samples, answer->warnings, setup.idleWindow));
}

Result<std::map<std::string, std::string>> readFaults(const AuditSetup& setup) {
  const auto answer =
      prom::Session(*setup.prometheus).query(gpu::healthQuery(setup.health.xidExpiry));
  if (!answer) return answer.error();
  return faultsByHost(gpu::healthOf(answer->samples, setup.health).faults);
}

std::map<std::string, std::string> faultsByHost(const std::vector<gpu::Fault>& faults) {
  std::map<std::string, std::string> texts;
  for (const gpu::Fault& fault : faults) {
    std::string& text = texts[fault.device.host];
    text += (text.empty() ? "" : "; ") + fault.message;
  }
  return texts;
}

}  // namespace muster::survey
