#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/names.h"
#include "base/scan.h"
#include "cli/audit/cells.h"
#include "cli/audit/setup.h"
#include "cli/cluster_commands.h"
#include "cli/daily/commands.h"
#include "cli/terminal.h"
#include "cli/typing/typing.h"
#include "survey/usage.h"

namespace muster::cli {
namespace {

struct UsageArguments {
  kube::AccessOptions access;
  std::string ns;
  bool allNamespaces = false;
  std::vector<std::string> by;
  std::string since;
  std::string until;
  std::vector<std::string> prices;
  bool budgets = false;
  std::string output = "table";
};

struct UsageQuestion {
  insight::Grouping by;
  insight::Prices prices;
  Time since;
  Time until;
  // Empty for all.
  std::string ns;
};

// A day, or a number of days that end with `last`.
Result<Time> readSince(const std::string& text, Time last) {
  std::string_view rest = text;
  const std::string_view digits = takeDigits(rest);
  if (rest == "d" && !digits.empty() && digits.size() <= 4 && std::stoi(text) > 0) {
    return last - (std::stoi(text) - 1) * insight::kOneDay;
  }
  const std::string month = insight::formatDay(last).substr(0, std::string_view("2026-03-").size());
  auto day = insight::parseDay(text.empty() ? month + "01" : text);
  return day ? day
             : Error{
                   fmt::format("--since: {}, or a number of days such as 7d", day.error().message)};
}

Result<UsageQuestion> readUsageQuestion(const UsageArguments& arguments) {
  if (!arguments.ns.empty() && !isDnsLabel(arguments.ns)) {
    return Error{fmt::format("{} is not the name of a namespace", quoteExcerpt(arguments.ns))};
  }
  const auto by = insight::readGrouping(arguments.by.empty() ? Words{"queue"} : arguments.by);
  if (!by) return Error{"--by: " + by.error().message};
  const auto prices = insight::readPrices(arguments.prices);
  if (!prices) return Error{"--price: " + prices.error().message};
  const auto until = insight::parseDay(
      arguments.until.empty() ? insight::formatDay(survey::wallClock()) : arguments.until);
  if (!until) return Error{"--until: " + until.error().message};
  const auto since = readSince(arguments.since, *until);
  if (!since) return since.error();
  if (*since > *until) return Error{"--since is later than --until, which is today by default"};
  return UsageQuestion{*by, *prices, *since, *until};
}

// What would otherwise pass for a true blank or a true total.
std::vector<std::string> usageCaveats(const survey::Usage& usage, const UsageQuestion& question) {
  std::set<std::string> seen{""};
  for (const insight::UsageDay& day : usage.days) {
    for (const auto& [key, sums] : day.rows) {
      seen.insert({key.flavor, key.resource});
      for (const auto& label : key.labels) seen.insert("label:" + label.first);
    }
  }
  std::vector<std::string> caveats;
  if (usage.days.empty()) return caveats;
  for (const std::string& dimension : question.by) {
    if (!dimension.starts_with("label:") || seen.contains(dimension)) continue;
    caveats.push_back(fmt::format(
        "no record has {}; muster records the labels that the setting usage.labels names",
        dimension));
  }
  for (const auto& price : question.prices) {
    if (!seen.contains(price.first))
      caveats.push_back(fmt::format(
          "--price names {}, which is no flavor or resource that was used", price.first));
  }
  return caveats;
}

// One row for each flat object, under the names of its members.
void printObjectsAsCsv(const JsonArray& objects, const Json& model) {
  std::vector<Row> rows(1);
  for (const auto& member : members(model)) rows.front().emplace_back(member.key());
  for (const Json& object : objects) {
    Row& row = rows.emplace_back();
    for (const auto& member : members(object)) {
      const Json& value = member.value();
      row.push_back(value.is_double() ? fmt::format("{:.6f}", value.get_double())
                                      : printable(std::string(asText(value))));
    }
  }
  fmt::print("{}", formatCsv(rows));
}

Row usageRow(const insight::UsageLine& line, bool priced) {
  const auto hours = [](double seconds) { return fmt::format("{:.2f}", seconds / 3600); };
  const auto [held, measured, busy] = line.sums;
  Row row;
  for (const std::string& value : line.group) row.push_back(orDash(value));
  row.insert(row.end(),
             {line.resource, hours(held), hours(measured), measured > 0 ? hours(busy) : "?",
              measured > 0 ? fmt::format("{:.0f}%", 100 * busy / measured) : "?"});
  if (priced) row.push_back(line.cost ? fmt::format("{:.2f}", *line.cost) : "?");
  return row;
}

void printUsageTable(const survey::Usage& usage, const UsageQuestion& question) {
  const auto lines = insight::summarize(usage.days, question.by, question.prices);
  fmt::print(stderr, "{} from {} to {}, UTC, in {}\n",
             lines.empty() ? "No GPU was held" : "GPU-hours", insight::formatDay(question.since),
             insight::formatDay(question.until), describeScope(question.ns));
  if (lines.empty()) return;
  const bool priced = !question.prices.empty();
  std::vector<Row> rows{question.by};
  for (std::string& heading : rows.front()) {
    std::ranges::transform(heading, heading.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  }
  rows.front().insert(rows.front().end(), {"RESOURCE", "HELD", "MEASURED", "BUSY", "LOAD"});
  if (priced) rows.front().emplace_back("COST");
  for (const insight::UsageLine& line : lines) rows.push_back(usageRow(line, priced));
  auto totals = insight::summarize(usage.days, {}, question.prices);
  if (totals.size() == lines.size()) totals.clear();
  for (insight::UsageLine& total : totals) {
    total.group.assign(question.by.size(), " ");
    total.group.front() = "(total)";
    rows.push_back(usageRow(total, priced));
  }
  fmt::print("{}", formatTable(rows));
}

void printBudgetTable(const std::vector<insight::BudgetStanding>& standings,
                      const std::string& scope) {
  if (standings.empty())
    return fmt::print(stderr, "No budget applies in {}\n", describeScope(scope));
  std::vector<Row> rows{
      {"CLUSTERQUEUE", "NAMESPACE", "QUEUE", "PERIOD", "BUDGET", "USED", "STATE", "RENEWS"}};
  for (const insight::BudgetStanding& standing : standings) {
    const auto& [ns, name] = standing.budget.localQueue;
    rows.push_back({standing.budget.clusterQueue, ns.empty() ? "(all)" : ns,
                    name.empty() ? "(all)" : name, api::nameOf(standing.budget.period),
                    fmt::format("{}", standing.budget.gpuHours),
                    standing.usedHours ? fmt::format("{:.2f}", *standing.usedHours) : "?",
                    nameOf(standing.level), insight::formatDay(standing.periodEnd)});
  }
  fmt::print("{}", Terminal::ofStdout().table(rows, "STATE", [](std::string_view state) {
    return state == "Spent" ? Ink::Red : state == "Warning" ? Ink::Yellow : Ink::Green;
  }));
}

void printUsage(const survey::Usage& usage, const UsageQuestion& question,
                const UsageArguments& arguments) {
  if (arguments.output == "table" || arguments.output == "wide") {
    return arguments.budgets ? printBudgetTable(usage.budgets, question.ns)
                             : printUsageTable(usage, question);
  }
  JsonArray lines;
  for (const auto& line : insight::summarize(usage.days, question.by, question.prices)) {
    lines.push_back(insight::usageLineJson(line, question.by));
  }
  JsonArray budgets;
  for (const auto& standing : usage.budgets) budgets.push_back(insight::standingJson(standing));
  if (arguments.output == "csv") {
    if (arguments.budgets) return printObjectsAsCsv(budgets, insight::standingJson({}));
    return printObjectsAsCsv(lines, insight::usageLineJson({.group = question.by}, question.by));
  }
  JsonObject document{{"asOf", formatTime(usage.asOf)}};
  if (!arguments.budgets) {
    document["since"] = insight::formatDay(question.since);
    document["until"] = insight::formatDay(question.until);
    document["usage"] = std::move(lines);
  }
  document["budgets"] = std::move(budgets);
  document["warnings"] = JsonArray(usage.warnings.begin(), usage.warnings.end());
  fmt::print("{}", formatDocument(document, arguments.output));
}

Outcome usageCommand(const UsageArguments& arguments) {
  auto question = readUsageQuestion(arguments);
  if (!question) return badInput(question.error());
  return withSession(arguments.access, [&](kube::Session& session) -> Result<> {
    if (!arguments.allNamespaces) {
      question->ns = arguments.ns.empty() ? session.access().ns : arguments.ns;
    }
    auto usage = survey::readUsage(session, question->ns, question->since, question->until);
    if (!usage) return usage.error();
    std::ranges::move(usageCaveats(*usage, *question), std::back_inserter(usage->warnings));
    printWarnings(usage->warnings);
    printUsage(*usage, *question, arguments);
    return {};
  });
}

}  // namespace

void declareUsage(Command& root) {
  Command& command = root.command("usage", "Show GPU-hours held and busy, and budgets");
  UsageArguments& arguments = command.runs(usageCommand);
  addAccess(command, arguments.access);
  addNamespaces(command, arguments.ns, arguments.allNamespaces);
  command
      .option("--by", &arguments.by,
              fmt::format("Group by {} or label:KEY (default: queue)",
                          fmt::join(insight::usageDimensions(), ", ")))
      .type("WHAT")
      .commaSeparated()
      .offers(Offer::UsageDimensions);
  command
      .option("--since", &arguments.since,
              "The first day in UTC, or a span such as 7d (default: the month's first)")
      .type("DAY");
  command.option("--until", &arguments.until, "The last day, as in 2026-03-31 (default: today)")
      .type("DAY");
  command
      .option("--price", &arguments.prices,
              "Of an hour held: FLAVOR=PRICE, RESOURCE=PRICE, or PRICE for the rest")
      .type("PRICE");
  command
      .option("--budgets", &arguments.budgets,
              "Show the budgets, and what is used of each in its period")
      .excludes("--by")
      .excludes("--since")
      .excludes("--until")
      .excludes("--price");
  addOutput(command, arguments.output, {"table", "wide", "json", "yaml", "csv"});
  command.example("This month, by queue", "usage -A");
  command.example("Who used what in the last week",
                  "usage -n vision --by submitter,flavor --since 7d");
  command.example("A bill for March",
                  "usage -A --by namespace --until 2026-03-31 --price h100=2.5 -o csv");
  command.example("What is left", "usage -A --budgets");
}

}  // namespace muster::cli
