#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "insight/audit/evidence.h"

namespace muster::survey {

// The evidence for an audit, and what is missing from it.
struct Survey {
  insight::Evidence evidence;
  // Each names what could not be read, why, and what the audit therefore leaves out.
  std::vector<std::string> warnings;
};

inline Time wallClock() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

// Tells stderr how a long read is getting on. A short one says nothing.
class Progress {
 public:
  explicit Progress(std::string what) : what_(std::move(what)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void countOne();

 private:
  void print();

  std::string what_;
  std::size_t count_ = 0;
  std::chrono::steady_clock::time_point printed_ = std::chrono::steady_clock::now();
};

}  // namespace muster::survey
