#pragma once

#include <functional>
#include <memory>

#include "controllers/provisioning/order.h"
#include "kube/writer.h"

namespace muster::controllers::provisioning {

// Runs the errands that take several calls in a row. Each can be repeated from its start.
class Courier {
 public:
  // Gets the object that the errand is about, or null if there is nothing to tell.
  using Done = std::function<void(const Result<Json>&)>;

  explicit Courier(kube::Writer& writer) : writer_(writer) {}

  // Creates the templates and only then the request, which an autoscaler would otherwise fail.
  void place(Order order, Done done);
  // Passes the templates from the Workload to the request, so that they go when it goes.
  void handOver(std::shared_ptr<const api::ProvisioningRequest> request, Done done,
                std::size_t from = 0);

 private:
  using Answer = std::function<void(const kube::Outcome&)>;

  void createTemplate(const Json& wanted, const Done& done);
  void replaceLeftover(const Json& wanted, const Json& found, const Done& done);
  void send(kube::Verb verb, const api::Resource& resource, const Key& key, const Json& body,
            Answer answer);

  kube::Writer& writer_;
};

}  // namespace muster::controllers::provisioning
