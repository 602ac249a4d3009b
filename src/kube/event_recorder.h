#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "api/meta.h"
#include "kube/writer.h"

namespace muster::kube {

// Reports to `kubectl describe`, at best effort. Repeats fold into one Event with a count. An
// object gets 25 events of a type at once, then one every 5 minutes. The writer must not run on
// after the recorder is gone.
class EventRecorder {
 public:
  EventRecorder(net::Scheduler& scheduler, Writer& writer, std::string component);
  ~EventRecorder();

  void record(const api::Resource& resource, const api::ObjectMeta& object,
              const api::Event& event);
  // How many events the limit per object has held back.
  std::uint64_t suppressed() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::kube
