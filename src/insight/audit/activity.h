#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/audit.h"
#include "base/key.h"
#include "base/time.h"

namespace muster::insight {

// The peaks of one GPU, or one slice of it, over a window.
struct GpuPeaks {
  // Such as "GPU 3 of node-1".
  std::string name;
  // The highest of all its signals of activity, in percent.
  double activity = 0;
  // Of the whole card.
  std::optional<double> watts;
  bool slice = false;
  // Other pods take turns on it.
  bool shared = false;
  // It has samples throughout the window, and a recent one.
  bool watched = false;
};

// What the GPUs did during the window that ends now.
struct Activity {
  Duration window{0};
  std::unordered_map<Key, std::vector<GpuPeaks>> byPod;
  // Why no reading of 0 can be believed, or empty.
  std::string doubt;
};

struct Use {
  enum class Kind { Unknown, Busy, Idle };

  Kind kind = Kind::Unknown;
  // For Unknown.
  std::string why;
};

// Idle only if every signal agrees, since activity can read 0 under full load.
Use useOf(const GpuPeaks& gpu, const Activity& activity, const api::IdleLimits& limits);

}  // namespace muster::insight
