#pragma once

#include <list>
#include <utility>

#include "net/scheduler.h"

namespace muster::endpoints::hpa {

// Owns the calls that requests wait for, each until it has called back.
class Calls {
 public:
  // `start` takes a callback of one argument, and returns the handle of its call.
  template <class Start, class Done>
  void run(Start start, Done done) {
    const auto slot = open_.emplace(open_.end());
    *slot = start([this, slot, done = std::move(done)](auto&& result) {
      const net::Handle spent = std::move(*slot);
      open_.erase(slot);
      done(std::forward<decltype(result)>(result));
    });
  }

 private:
  std::list<net::Handle> open_;
};

}  // namespace muster::endpoints::hpa
