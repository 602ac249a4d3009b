#pragma once

#include <map>
#include <memory>
#include <string>

#include "dashboard/picture.h"
#include "prometheus/client.h"
#include "survey/setup.h"

namespace muster::dashboard {

// The latest from one Prometheus. It is asked only while somebody looks.
class Telemetry {
 public:
  Telemetry(net::EventLoop& loop, prom::Server server, const survey::AuditSetup& setup);

  // Asks again for whatever has grown old.
  void refresh();
  // Rises with each answer.
  std::uint64_t version() const { return version_; }
  // Empty unless the last answer to some question was a failure.
  std::string failure() const;
  void addTo(Picture& picture) const;

  prom::Client& client() { return client_; }

 private:
  struct Poll {
    std::string query;
    Duration every;
    // Takes null for a failure.
    std::function<void(const prom::Answer*)> take;
    Instant due = Instant::min();
    std::string failure;
    net::Handle call;
  };

  net::EventLoop& loop_;
  prom::Client client_;
  std::vector<Poll> polls_;
  std::uint64_t version_ = 0;
  std::shared_ptr<const Loads> loads_;
  std::shared_ptr<const insight::Activity> activity_;
  std::vector<gpu::Fault> faults_;
};

}  // namespace muster::dashboard
