#pragma once

#include <gtest/gtest.h>

#include "fit/topology/pins.h"
#include "fit/topology/placer.h"
#include "tests/support/racks.h"

namespace muster::fit::topology {

// A site, and the GPUs that each of its nodes has.
struct Bed {
  explicit Bed(const std::map<std::string, int>& nodes = {}) {
    for (const auto& [path, count] : nodes) set(test::nodeInRack(path, count));
  }

  void set(const api::Node& node) {
    gpus[node.metadata.key.name] = static_cast<int>(node.allocatable.at(test::kGpus).wholeValue());
    site.setNode(std::make_shared<const api::Node>(node));
  }

  template <class Change>
  void edit(const std::string& name, Change change) {
    api::Node node = *site.fleet().node(*site.fleet().find(name));
    change(node);
    set(node);
  }

  // Each gang's domains, or why they do not fit.
  std::string place(const std::vector<Gang>& gangs, View view = View::Now) {
    Placer placer(site, gangs);
    const auto placed = placer.place(view);
    EXPECT_EQ(placer.fits(view), placed.has_value());
    if (!placed) return placer.shortage();
    std::string text;
    for (const api::TopologyAssignment& each : *placed) {
      text += (text.empty() ? "" : ", ") + test::textOfDomains(api::domainsOf(each));
    }
    return text;
  }

  // Places it, and charges it to a Workload of its name.
  Berth hold(const Gang& gang) {
    Berth berth{gang.name, gang.pod, Placer(site, {gang}).place(View::Now).value().front()};
    site.place({"ns", gang.name}, std::make_shared<const std::vector<Berth>>(1, berth),
               Tenure::Staying);
    return berth;
  }

  Site site;
  std::map<std::string, int> gpus;
};

inline Gang gangAsking(int pods, int gpus, const api::TopologyRequest& request,
                       const std::string& name = "main", const Levels& levels = test::kRackLevels) {
  return *gangOf({name, test::podWithGpus(gpus), pods, levels}, request);
}

}  // namespace muster::fit::topology
