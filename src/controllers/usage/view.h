#pragma once

#include "insight/usage/budgets.h"

namespace muster::controllers {

class Gauges;

// All that is known of usage at one moment. It shares only immutable objects with the state thread.
struct UsageView {
  Time now;
  insight::UsageRecords records;
  // They count from `spansFrom`.
  std::vector<insight::Span> spans;
  Time spansFrom;
  std::vector<api::Budget> budgets;
  // The records have been read, and on the leader they are being written.
  bool healthy = false;

  std::vector<insight::BudgetStanding> standings() const {
    return insight::standingsOf(budgets, records, spans, now);
  }
};

void addUsageGauges(const UsageView& view, Gauges& gauges);

}  // namespace muster::controllers
