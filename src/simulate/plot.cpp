#include "simulate/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace muster::simulate {
namespace {

constexpr double kLeft = 52;
constexpr double kRight = 500;
constexpr double kTop = 10;
constexpr double kBottom = 200;

constexpr std::array<std::pair<double, const char*>, 5> kTimeUnits{
    {{1, "s"}, {60, "m"}, {3600, "h"}, {86400, "d"}, {365 * 86400, "y"}}};

// 1, 2 or 5 times a power of ten, of which about five make up the whole.
double roundStep(double whole) {
  const double power = std::pow(10, std::floor(std::log10(whole / 5)));
  const double digit = whole / 5 / power;
  return power * (digit > 5 ? 10 : digit > 2 ? 5 : digit > 1 ? 2 : 1);
}

double endOf(const Axis& axis) {
  return std::max({axis.end, axis.ticks.empty() ? 0 : axis.ticks.back().first, 1e-9});
}

}  // namespace

Axis countAxis(double most) {
  const double step = std::max(roundStep(std::max(most, 1.0)), 1.0);
  Axis axis;
  for (int tick = 0; (tick - 1) * step < std::max(most, 1.0) - 1e-6; ++tick) {
    axis.ticks.emplace_back(tick * step, fmt::format("{:g}", tick * step));
  }
  return axis;
}

Axis timeAxis(double seconds) {
  auto unit = kTimeUnits.front();
  for (const auto& each : kTimeUnits) {
    if (seconds >= 3 * each.first) unit = each;
  }
  Axis axis = countAxis(seconds / unit.first);
  axis.end = seconds;
  for (auto& [place, label] : axis.ticks) {
    place *= unit.first;
    label += unit.second;
  }
  std::erase_if(axis.ticks, [&](const auto& tick) { return tick.first > seconds; });
  return axis;
}

double onWaitAxis(double seconds) {
  return std::log1p(seconds / 10);
}

Axis waitAxis(double seconds) {
  static constexpr std::array<std::pair<double, const char*>, 8> kWaits{{{0, "0"},
                                                                         {60, "1m"},
                                                                         {600, "10m"},
                                                                         {3600, "1h"},
                                                                         {21600, "6h"},
                                                                         {86400, "1d"},
                                                                         {604800, "7d"},
                                                                         {5184000, "60d"}}};
  Axis axis{.end = onWaitAxis(seconds)};
  for (const auto& [wait, label] : kWaits) {
    axis.ticks.emplace_back(onWaitAxis(wait), label);
    if (wait >= std::max(seconds, 1.0)) break;
  }
  return axis;
}

std::string plotOf(std::string_view title, const Axis& across, const Axis& up,
                   const std::vector<Curve>& curves) {
  const auto x = [&](double value) { return kLeft + value / endOf(across) * (kRight - kLeft); };
  const auto y = [&](double value) { return kBottom - value / endOf(up) * (kBottom - kTop); };
  std::string svg = fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 520 226" role="img" aria-label="{0}">)",
      escapeHtml(title));
  const auto out = std::back_inserter(svg);
  for (const auto& [place, label] : up.ticks) {
    fmt::format_to(out, R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, y(place), kRight);
    fmt::format_to(out, R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 8,
                   y(place) + 4, label);
  }
  for (const auto& [place, label] : across.ticks) {
    fmt::format_to(out, R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(place),
                   kBottom + 18, label);
  }
  for (const Curve& curve : curves) {
    fmt::format_to(out, R"(<g class="{}"><polyline points=")", curve.style);
    for (const auto& [a, b] : curve.points) fmt::format_to(out, "{:.1f},{:.1f} ", x(a), y(b));
    svg += R"("/>)";
    for (const auto& [a, b] : curve.points) {
      if (curve.dots) fmt::format_to(out, R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", x(a), y(b));
    }
    svg += "</g>";
  }
  return svg + "</svg></figure>\n";
}

std::string escapeHtml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace muster::simulate
