#pragma once

#include <string>
#include <vector>

#include "prometheus/answer.h"

// The questions behind the charts. Each answer is {LINE: [[seconds, value], …]}.
namespace muster::dashboard {

// The lines quota, held, running and busy of one resource. An empty `ns` means all.
std::string totalsQuery(const std::string& resource, const std::string& ns, bool withQuota);
Json totalsJson(const prom::Answer& answer);

// The line load: the mean over the GPUs of these pods.
std::string loadQuery(const std::string& ns, const std::vector<std::string>& pods);
Json loadJson(const prom::Answer& answer, const std::string& ns,
              const std::vector<std::string>& pods);

}  // namespace muster::dashboard
