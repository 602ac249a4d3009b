#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/json.h"
#include "kube/api_server.h"

namespace muster::kube {

// From the most urgent to the least.
enum class WriteClass { Decision, Create, Reason, QueueStatus, Event };
inline constexpr std::size_t kWriteClasses = 5;

struct Outcome {
  // Unknown: it may have landed, or may yet.
  enum class Kind { Done, Refused, Unknown };

  Kind kind = Kind::Unknown;
  // The HTTP status, or 0 if no answer came.
  int code = 0;
  // From the server's Status, such as "Conflict".
  std::string reason;
  std::string message;
  // What a write that is done returned.
  Json object;
};

struct Write {
  // Its key names the object, also for a create. May be a Get, which then waits for the object's
  // write in flight.
  Request request;
  WriteClass writeClass = WriteClass::Decision;
  // Within a class, lanes take turns and each keeps its order.
  std::string lane;
  // Optional. Called once, just before the request first leaves.
  std::function<void()> sending;
  // Optional. Never called for a write that was replaced, withdrawn or dropped.
  std::function<void(const Outcome&)> done;
  // If false, a 429 is waited out and ends Refused, so that its sender decides again.
  bool repeatable = true;
};

struct WriterLimits {
  // The most; a slow server gets fewer.
  int concurrency = 16;
  // Zero sets no limit.
  double qps = 0;
  int burst = 1;
  std::size_t maxQueuedEvents = 1000;
};

struct WriterStats {
  struct PerClass {
    std::uint64_t done = 0;
    std::uint64_t refused = 0;
    std::uint64_t unknown = 0;
    std::size_t queued = 0;
  };

  // By WriteClass.
  std::array<PerClass, kWriteClasses> classes;
  // Refusals with code 409.
  std::uint64_t conflicts = 0;
  // Answers with code 429.
  std::uint64_t throttled = 0;
  std::uint64_t replaced = 0;
  std::uint64_t droppedEvents = 0;
  std::size_t inFlight = 0;
  // How many may be in flight at the present pace.
  int allowedInFlight = 0;
};

// The one way to change the cluster. It has one request in flight per object, and serves urgent
// classes first but starves none. It repeats a request only after a 429; meanwhile that write
// counts as in flight, and it ends Refused if a newer intent, withdraw() or drain() overtakes it.
// Nothing leaves and no callback runs before a call returns.
class Writer {
 public:
  Writer(net::Scheduler& scheduler, ApiServer& server, WriterLimits limits = {});
  ~Writer();

  // Replaces a queued write with the same object, subresource and field manager, and takes its
  // place unless the class differs.
  void submit(Write write);
  // Drops the object's queued writes.
  void withdraw(const api::Resource& resource, const Key& key);
  bool inFlight(const api::Resource& resource, const Key& key) const;

  // Nothing leaves at or after this moment. Writes wait for a later deadline.
  void setDeadline(Instant deadline);
  // Sends nothing more, and calls back once nothing is in flight.
  void drain(std::function<void()> done);
  // Whether nothing is queued or in flight.
  bool idle() const;
  WriterStats stats() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::kube
