#include "survey/survey.h"

#include <fmt/core.h>

#include "kube/list_page.h"

namespace muster::survey {

Progress::~Progress() {
  if (count_ > kube::kPageSize) print();
}

void Progress::countOne() {
  const bool due = ++count_ % kube::kPageSize == 0 &&
                   std::chrono::steady_clock::now() - printed_ >= std::chrono::seconds(2);
  if (due) print();
}

void Progress::print() {
  fmt::print(stderr, "Read {} {}\n", count_, what_);
  printed_ = std::chrono::steady_clock::now();
}

}  // namespace muster::survey
