#include <fmt/format.h>

#include <algorithm>

#include "base/quantity.h"
#include "base/time.h"
#include "base/yaml.h"
#include "endpoints/metrics_api/request.h"
#include "kube/watch_framing.h"
#include "promql/narrow.h"
#include "rules/template.h"
#include "tests/fuzz/targets.h"

namespace muster::fuzz {
namespace {

void checkQuantity(std::string_view input) {
  const auto amount = Quantity::parse(input);
  if (!amount) return;
  const auto again = Quantity::parse(amount->text());
  require(again && *again == *amount, "a quantity's text reads as that quantity");
  require((*amount - *again).sign() == 0, "a quantity less itself is nothing");
  require((*amount * *again).sign() == std::abs(amount->sign()), "a square never wraps");
  require((amount->milliValue() > 0) == (amount->sign() > 0), "rounding keeps the sign");
}

void checkDurationAndTime(std::string_view input) {
  if (const auto duration = parseDuration(input)) {
    const auto again = parseDuration(formatDuration(*duration));
    require(again && *again == *duration, "a duration's text reads as that duration");
  }
  if (const auto time = parseTime(input)) {
    const std::string text = formatMicroTime(*time);
    const auto again = parseTime(text);
    // An offset can take it out of the years that have four digits.
    const bool atTheEdge = text.starts_with("0000-01-01") || text.starts_with("9999-12-31");
    require(again && (*again == *time || atTheEdge), "a time's text reads as that time");
  }
}

std::string textOf(const Requirement& requirement) {
  const auto& [key, op, values] = requirement;
  if (op == "Exists") return key;
  if (op == "DoesNotExist") return "!" + key;
  if (op == "Lt" || op == "Gt") {
    return fmt::format("{}{}{}", key, op == "Lt" ? '<' : '>', fmt::join(values, ","));
  }
  return fmt::format("{} {} ({})", key, op == "In" ? "in" : "notin", fmt::join(values, ","));
}

void checkSelector(std::string_view input) {
  const auto selector = endpoints::hpa::parseSelector(input);
  if (!selector) return;
  const bool blank = input.find_first_not_of(" \t\r\n") == std::string_view::npos;
  require(selector->matchExpressions.empty() == blank, "only a blank selector selects everything");
  std::vector<std::string> terms;
  terms.reserve(selector->matchExpressions.size());
  for (const Requirement& each : selector->matchExpressions) terms.push_back(textOf(each));
  const auto again = endpoints::hpa::parseSelector(fmt::to_string(fmt::join(terms, ",")));
  require(again && *again == *selector, "a selector's text reads as that selector");
}

// The first byte gives the size of the pieces.
void checkWatchFraming(std::string_view input) {
  if (input.empty()) return;
  const auto eventsIn = [stream = input.substr(1)](std::size_t piece) {
    using State = kube::WatchFraming::State;
    kube::WatchFraming framing(64);
    std::vector<std::string> events;
    State state = State::Open;
    for (std::size_t from = 0; from < stream.size() && state == State::Open; from += piece) {
      state = framing.take(stream.substr(from, piece), [&](std::string_view event) {
        require(!event.empty() && event.size() <= 64, "an event is neither empty nor too long");
        require(std::ranges::count(event, '\n') == 0, "an event is one line");
        return events.emplace_back(event) != "stop";
      });
    }
    return std::pair(events, state);
  };
  require(eventsIn(static_cast<unsigned char>(input.front()) % 32U + 1) == eventsIn(input.size()),
          "the events do not depend on how the stream is cut");
}

void checkTemplate(std::string_view input) {
  static const Json kData =
      *parseJson(R"({"Series": "up", "List": ["a", "b"], "Map": {"k": "v"}})");
  const std::vector<std::string_view> fields = {"Series", "List", "Map"};
  const auto parsed = rules::Template::parse(input, fields);
  if (!parsed) return;
  const std::string text = parsed->render(kData);
  require(input.find("<<") != std::string_view::npos || text == input, "plain text stays as it is");
  const auto wrapped =
      rules::Template::parse(fmt::format("<<if .Series>>({})<<end>>", input), fields);
  require(!wrapped || wrapped->render(kData) == "(" + text + ")", "a true `if` changes nothing");
}

void checkPromql(std::string_view input) {
  const promql::Matchers own = {{"cluster", "=", "a"}};
  const std::string narrowed = promql::narrow(input, own, std::chrono::minutes(1));
  require(!input.starts_with("up{") || narrowed.find("cluster=") != std::string::npos,
          "a selector gets the matchers");
  const std::string value = promql::quote(input);
  require(promql::narrow("up{pod=" + value + "}", own) == "up{cluster=\"a\",pod=" + value + "}",
          "no value breaks out of its quotes");
}

void checkYaml(std::string_view input) {
  const auto documents = parseYaml(input);
  if (!documents) return;
  for (const YamlDocument& document : *documents) {
    const std::string text = toYaml(document.value);
    const auto again = parseYaml(text, true);
    require(again && again->size() == 1 && toYaml(again->front().value) == text,
            "what is written reads back as the same");
  }
}

}  // namespace

std::vector<Target> textTargets() {
  return {
      {"quantity", checkQuantity, {"2", "500m", "-1.5Gi", "+.5e-3", "8E", "9223372036854775807Ki"}},
      {"duration",
       checkDurationAndTime,
       {"0", "1h30m", "-1.5us", "2562047h47m16.854775807s", "2024-02-29T23:59:59.123456789+05:30",
        "0000-01-01T00:00:00+00:01"}},
      {"selector", checkSelector, {"", "a=b,c!=d", "x.io/a in (b, c),!d,e", "a notin (),b>3,c=="}},
      {"watch",
       checkWatchFraming,
       {"\x03{\"type\":\"ADDED\"}\n\r\n{\"type\":\"DELETED\"}\r\n{\"unfinished",
        "\x01one\nstop\ntwo\n", "\x07" + std::string(65, 'x') + "\n"}},
      {"template",
       checkTemplate,
       {"sum(<<.Series>>) <<- /* a */ ->> b",
        "<<if eq .Series \"up\">>a<<else>><<len .List>><<end>>",
        "<<range $k, $v := .Map>><<$k>>=<<$v>><<index $.List 1>><<end>><<not .Map.k>>"}},
      {"promql",
       checkPromql,
       {"up{a=\"}\"}", "sum by (pod) (rate(x[5m] offset 1h)) / on(a) group_left {b='\\''} # c"}},
      {"yaml",
       checkYaml,
       {"a: &x {b: [1, 0x1f, 1e3, yes, ~, '2']}\nc: {<<: *x, d: *x}\n---\n- |\n  two\n  lines\n",
        "\xef\xbb\xbf{\"a\": [true, \"\\u00e9\\n\", 1.5, 111111111111111e3]}\r\n",
        "? !!str 1\n: !!binary aGk=\n"}},
  };
}

}  // namespace muster::fuzz
