#include "lifecycle/draft.h"

#include <algorithm>

namespace muster::lifecycle {

void shorten(std::string& message) {
  std::size_t length = 32768;
  if (message.size() <= length) return;
  while (length > 0 && (static_cast<unsigned char>(message[length]) & 0xC0U) == 0x80U) --length;
  message.resize(length);
}

Draft::Draft(const Facts& given)
    : facts(given), now(wholeSeconds(given.now)), step{.status = given.workload.status} {}

void Draft::set(std::string_view type, bool value, std::string_view reason, std::string message) {
  shorten(message);
  const api::Condition* old = api::findCondition(step.status.conditions, type);
  if (old != nullptr && old->isTrue() == value && old->reason == reason &&
      old->message == message) {
    return;
  }
  api::setCondition(step.status.conditions, {type, value ? "True" : "False", reason, message, now,
                                             facts.workload.metadata.generation});
}

void Draft::tell(std::string reason, std::string message, bool warning) {
  step.events.push_back({std::move(reason), std::move(message), warning});
}

bool Draft::reached(Time moment) {
  if (facts.now >= moment) return true;
  step.lookAgain = std::min(step.lookAgain.value_or(moment), moment);
  return false;
}

}  // namespace muster::lifecycle
