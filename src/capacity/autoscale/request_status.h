#pragma once

#include <string>
#include <vector>

#include "capacity/autoscale/requests.h"

namespace muster::capacity::autoscale {

// The reason of BookingExpired once all of a request's pods are bound.
inline constexpr const char* kConsumedReason = "CapacityBookingConsumed";

// A request's next status, with every time limit on it.
class StatusDraft {
 public:
  StatusDraft(Round& round, const OpenRequest& request);

  // Call one of these four.
  void cannotPlan();
  void refused(const Standing& standing, const Refusal& refusal);
  // `steerable` says that its nodes have all started and carry their labels.
  void booked(const Standing& standing, const std::vector<std::string>& caveats, bool steerable);
  // For a request for placeholders, whose standing has no places.
  void gathering(const Standing& standing, const std::string& progress);

  // The moment at which it has had this part of the time in which its nodes must come.
  Time waitedFor(double part) const;

  api::ProvisioningRequestStatus take() { return std::move(status_); }

 private:
  void set(const char* type, bool holds, std::string_view reason, std::string message);
  // Reads a time from the details, where it first stores the present.
  Time since(const char* detail);
  // The parameter ValidUntilSeconds replaces the settings' limits until it is provisioned.
  Time limit(Time usual) const;
  Time transitionOf(const char* type) const;
  bool store(const Booking& booking);
  void keepProvisioned(const Standing& standing, const std::string& progress);
  void giveUp(const Standing& standing, std::string_view reason, std::string message);
  void timeOut(const std::string& progress);
  void expire(std::string_view reason, std::string message);
  void fail(std::string_view reason, std::string message);

  Round& round_;
  const api::AutoscalerSettings& settings_;
  const OpenRequest& request_;
  api::ProvisioningRequestStatus status_;
  bool provisioned_;
};

}  // namespace muster::capacity::autoscale
