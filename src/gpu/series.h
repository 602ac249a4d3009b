#pragma once

#include <array>
#include <compare>
#include <string>

#include "base/json.h"
#include "base/key.h"

// What the labels of NVIDIA's and AMD's exporters say about a series.
namespace muster::gpu {

// A whole GPU, or a MIG instance or partition of one.
struct Device {
  // The physical GPU: its UUID or serial number, or else its host and index.
  std::string card;
  // Empty for a whole GPU.
  std::string slice;
  // The node's name. An exporter that was not told it gives its own pod's name instead.
  std::string host;
  std::string index;
  std::string model;

  // Such as "GPU 3 of node-1".
  std::string text() const;
  bool operator==(const Device& other) const { return card == other.card && slice == other.slice; }
  std::strong_ordering operator<=>(const Device& other) const {
    return card != other.card ? card <=> other.card : slice <=> other.slice;
  }
};

Device deviceOf(const StringMap& labels);

// The pod that holds the device, or an empty key. It is never the exporter, whose name Prometheus
// puts in `pod` unless the scrape honours labels, and on a free device even then.
Key podOf(const StringMap& labels);

struct PodLabels {
  const char* ns;
  const char* pod;
};

// The first of these that a series has counts.
inline constexpr std::array kPodLabels{PodLabels{"exported_namespace", "exported_pod"},
                                       PodLabels{"pod_namespace", "pod_name"},
                                       PodLabels{"namespace", "pod"}};
inline constexpr std::array kHostLabels{"node", "kubernetes_node", "Hostname", "hostname"};

}  // namespace muster::gpu
