#pragma once

#include <map>

#include "tests/simulation/multikueue/site.h"

namespace muster::simulation {

// Judges from what the servers store that a job runs in one place. Each answer says what is wrong,
// or is empty.
class OnePlace {
 public:
  OnePlace(Site& manager, std::vector<Site*> workers, Duration lostTimeout)
      : manager_(manager), workers_(std::move(workers)), lostTimeout_(lostTimeout) {}

  void observeManager(const Change& change, Time now);
  std::string judgeWorker(const Site& worker, const Change& change, Time now);
  std::string judgeAtRest() const;
  std::string judgeAtTheEnd() const;

  // Second copies that a lost worker or a late write excused.
  int overlaps = 0;

 private:
  struct Run {
    std::string original;
    std::string attempt;
    Time sentAt;
  };

  std::string judgeStart(const Site& worker, const Object& pod, Time now);
  std::string judgeWorkload(const Object& workload) const;
  std::string judgeLeftovers(const Site& worker) const;

  Site& manager_;
  std::vector<Site*> workers_;
  Duration lostTimeout_;
  // Each attempt of a Workload, with the worker that it named first.
  std::map<std::string, std::string> named_;
  // When each attempt lost its right to run.
  std::map<std::string, Time> leftAt_;
  // By worker and the UID of a Job there.
  std::map<std::pair<std::string, Uid>, Run> runs_;
};

}  // namespace muster::simulation
