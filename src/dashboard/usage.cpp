#include "dashboard/usage.h"

#include <charconv>

#include "dashboard/gate.h"
#include "survey/survey.h"
#include "survey/usage.h"

namespace muster::dashboard {

net::ServerResponse answerUsage(const survey::AuditSetup& setup, const Json& question) {
  constexpr int kMostDays = 366;
  const std::string_view text = asText(at(question, "days"));
  int days = 0;
  std::from_chars(text.data(), text.data() + text.size(), days);
  if (days < 1 || days > kMostDays) return refusal(400, "days takes a number from 1 to 366");
  const std::string words[] = {"day", std::string(asText(at(question, "by")))};
  const auto grouping = insight::readGrouping(words);
  if (!grouping) return refusal(400, grouping.error().message);

  const Time today = std::chrono::floor<std::chrono::days>(survey::wallClock());
  const auto usage =
      survey::readUsage(*setup.session, setup.ns, today - std::chrono::days(days - 1), today);
  if (!usage) return refusal(502, usage.error().message);
  JsonObject answer{{"asOf", formatTime(usage->asOf)},
                    {"warnings", JsonArray(usage->warnings.begin(), usage->warnings.end())}};
  JsonArray& lines = answer["lines"].emplace_array();
  for (const insight::UsageLine& line : insight::summarize(usage->days, *grouping))
    lines.push_back(usageLineJson(line, *grouping));
  JsonArray& budgets = answer["budgets"].emplace_array();
  for (const insight::BudgetStanding& budget : usage->budgets)
    budgets.push_back(standingJson(budget));
  return {.body = serialize(Json(std::move(answer)))};
}

}  // namespace muster::dashboard
