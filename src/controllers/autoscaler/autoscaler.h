#pragma once

#include <functional>
#include <memory>

#include "controllers/runtime/context.h"

namespace muster::controllers {

struct AutoscalerFigures;

// Feeds capacity::autoscale::step from caches of its own, and carries out what that decides. It
// exists only while this replica leads, so it starts from lists that no earlier leader outruns.
class Autoscaler {
 public:
  // `clusterApi` is the cluster that holds the Cluster API objects, or null for this one.
  Autoscaler(Context& context, kube::ApiServer& server, kube::ApiServer* clusterApi);
  ~Autoscaler();

  std::shared_ptr<const AutoscalerFigures> figures() const;

  // Both are for the writes to that other cluster. The context's writer has its own.
  void setWriteDeadline(Instant deadline);
  // Also stops deciding.
  void drain(std::function<void()> done);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::controllers
