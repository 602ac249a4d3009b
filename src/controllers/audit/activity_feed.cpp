#include "controllers/audit/activity_feed.h"

#include <algorithm>

#include "insight/audit/activity_query.h"
#include "net/log.h"

namespace muster::controllers {

void ActivityFeed::update(const std::set<Duration>& windows, bool anew,
                          std::function<void()> done) {
  std::erase_if(windows_, [&](const auto& entry) { return !windows.contains(entry.first); });
  open_ = 0;
  for (const Duration window : windows) {
    Window& kept = windows_[window];
    if (!anew && kept.activity && scheduler_.monotonic() < kept.expiry) continue;
    ++open_;
    kept.question = prometheus_.query(insight::activityQuery(window),
                                      [this, window, done](const Result<prom::Answer>& answer) {
                                        note(window, answer);
                                        if (--open_ == 0) done();
                                      });
  }
  if (open_ == 0) done();
}

void ActivityFeed::note(Duration window, const Result<prom::Answer>& answer) {
  Window& kept = windows_.at(window);
  kept.expiry = scheduler_.monotonic() + std::min<Duration>(window / 20, std::chrono::minutes(10));
  if (answer) {
    kept.activity = std::make_shared<const insight::Activity>(
        insight::activityOf(answer->samples, answer->warnings, window));
    if (healthy()) lastFailure_.clear();
    return;
  }
  kept.activity = nullptr;
  if (std::exchange(lastFailure_, answer.error().message).empty()) {
    log::warning("no GPU counts as idle while this lasts: {}", lastFailure_);
  }
}

std::shared_ptr<const insight::Activity> ActivityFeed::over(Duration window) const {
  const auto found = windows_.find(window);
  return found == windows_.end() ? nullptr : found->second.activity;
}

bool ActivityFeed::healthy() const {
  return std::ranges::all_of(windows_,
                             [](const auto& entry) { return entry.second.activity != nullptr; });
}

}  // namespace muster::controllers
