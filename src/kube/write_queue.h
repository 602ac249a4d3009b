#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <string>

#include "kube/writer.h"

namespace muster::kube {

struct QueuedWrite {
  Write write;
  // Lower places were submitted earlier.
  std::uint64_t place = 0;
};

// The classes that have room for another write, by WriteClass.
using OpenClasses = std::bitset<kWriteClasses>;

// Chooses among the writes that could leave now. It does not own them.
class WriteQueue {
 public:
  void add(QueuedWrite& queued);
  // Does nothing for one that was not added.
  void remove(const QueuedWrite& queued);
  bool hasNext(OpenClasses open) const;
  // Removes the one whose turn it is. hasNext() must hold.
  QueuedWrite& takeNext(OpenClasses open);

 private:
  struct Class {
    std::map<std::string, std::map<std::uint64_t, QueuedWrite*>> lanes;
    std::string lastLane;
    // How often another class has gone first since this one's last turn.
    int passedOver = 0;
  };

  Class& nextClass(OpenClasses open);

  std::array<Class, kWriteClasses> classes_;
};

}  // namespace muster::kube
