#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::simulate {

struct Curve {
  // The CSS classes that give its colour and stroke.
  std::string style;
  std::vector<std::pair<double, double>> points;
  bool dots = false;
};

// It begins at zero, and ends at the last tick or at `end`, whichever is further.
struct Axis {
  std::vector<std::pair<double, std::string>> ticks;
  double end = 0;
};

// With round numbers.
Axis countAxis(double most);
// Each point lies at its seconds.
Axis timeAxis(double seconds);
// For waits from nothing to years. Each point lies at `onWaitAxis` of its seconds.
Axis waitAxis(double seconds);
double onWaitAxis(double seconds);

// A <figure> with an SVG in it.
std::string plotOf(std::string_view title, const Axis& across, const Axis& up,
                   const std::vector<Curve>& curves);

std::string escapeHtml(std::string_view text);

}  // namespace muster::simulate
