#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "capacity/autoscale/step.h"
#include "controllers/runtime/backoff.h"
#include "controllers/runtime/context.h"

namespace muster::controllers::autoscaler {

// Creates placeholder pods. After a failure their request rests, and then tries a single one.
class PlaceholderCreator {
 public:
  using Creations = std::vector<capacity::autoscale::Creation>;

  // `created` gets each new pod.
  PlaceholderCreator(Context& context, std::function<void(const Json&)> created,
                     std::function<void()> wake)
      : context_(context), created_(std::move(created)), wake_(std::move(wake)) {}

  // Takes back each queued create that is not among these.
  void keepOnly(const Creations& creations);
  void create(const Creations& creations);
  // See Snapshot::refusedPlaceholders.
  std::map<Uid, std::string> refusals() const;

 private:
  struct Batch {
    std::set<Key> queued;
    std::set<Key> sent;
    Backoff backoff;
    bool resting = false;
    net::Handle rest;
    std::string refusal;
  };

  void send(Batch& batch, const Key& key, Json pod);
  void finish(Batch& batch, const Key& key, const kube::Outcome& outcome);

  Context& context_;
  std::function<void(const Json&)> created_;
  std::function<void()> wake_;
  std::map<Uid, Batch> batches_;
};

}  // namespace muster::controllers::autoscaler
