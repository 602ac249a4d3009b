#include "prometheus/answer.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace muster::prom {
namespace {

// `point` is [seconds, "text"]. A native histogram has none.
std::optional<double> finiteValueOf(const Json& point) {
  if (items(point).size() != 2) return std::nullopt;
  const std::string_view text = asText(items(point)[1]);
  double value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

void addSample(const Json& labels, const Json& point, Answer& answer) {
  if (const auto value = finiteValueOf(point))
    answer.samples.push_back({asStringMap(labels), *value});
}

Course courseOf(const Json& series) {
  Course course{asStringMap(at(series, "metric"))};
  for (const Json& point : items(at(series, "values"))) {
    const auto value = finiteValueOf(point);
    if (value && items(point)[0].is_number())
      course.points.emplace_back(items(point)[0].to_number<double>(), *value);
  }
  return course;
}

Error refusalOf(const net::HttpResponse& response, const Json& body) {
  constexpr std::size_t kLongest = 300;
  std::string_view why = asText(at(body, "error"));
  if (why.empty()) why = asText(at(body, "message"));
  if (why.empty() && !response.body.starts_with('<')) why = net::trimmed(response.body);
  why = why.substr(0, std::min(why.find('\n'), kLongest));
  const char* advice = "";
  if (response.status == 401 || response.status == 403) advice = " (check the credentials)";
  if (response.status == 404 || response.status < 400) advice = " (check the URL and its path)";
  return {fmt::format("answered {}{}{}{}", response.status, why.empty() ? "" : ": ", why, advice)};
}

}  // namespace

Result<Answer> readAnswer(const net::HttpResponse& response, bool range) {
  if (response.status == 0) {
    return Error{(response.neverSent ? "cannot be reached: " : "gave no answer: ") +
                 response.failure};
  }
  const auto body = parseJson(response.body);
  if (!body) return refusalOf(response, Json());
  if (response.status != 200 || at(*body, "status") != "success") return refusalOf(response, *body);

  Answer answer;
  for (const Json& warning : items(at(*body, "warnings")))
    answer.warnings.emplace_back(asText(warning));
  const Json& data = at(*body, "data");
  const std::string_view type = asText(at(data, "resultType"));
  if (type == "scalar") {
    addSample(Json(), at(data, "result"), answer);
  } else if (type == "vector") {
    answer.samples.reserve(items(at(data, "result")).size());
    for (const Json& each : items(at(data, "result"))) {
      addSample(at(each, "metric"), at(each, "value"), answer);
    }
  } else if (type == "matrix" && range) {
    for (const Json& each : items(at(data, "result"))) answer.courses.push_back(courseOf(each));
  } else if (data.is_object()) {
    return Error{fmt::format("answered with a {}, not with one value per series", type)};
  }
  for (const Json& each : items(data)) {
    answer.samples.push_back({asStringMap(each)});
    if (each.is_string()) answer.samples.back().labels[promql::kNameLabel] = asText(each);
  }
  return answer;
}

}  // namespace muster::prom
