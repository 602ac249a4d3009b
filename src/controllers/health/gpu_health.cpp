#include "controllers/health/gpu_health.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/node.h"
#include "net/log.h"
#include "prometheus/batch.h"

namespace muster::controllers {
namespace {

// One failed query changes no node. After this many, what was known counts no longer.
constexpr int kMostHealthFailures = 4;

kube::Request healthWriteOf(const api::ObjectMeta& node, const api::Condition& condition) {
  Json body = JsonObject{{"apiVersion", "v1"}, {"kind", "Node"}};
  ensure(body, "metadata", "name") = node.key.name;
  ensure(body, "metadata", "uid") = node.uid.text;
  ensure(body, "status", "conditions")
      .emplace_array()
      .push_back(JsonObject{{"type", condition.type},
                            {"status", condition.status},
                            {"reason", condition.reason},
                            {"message", condition.message},
                            {"lastTransitionTime", formatTime(condition.lastTransitionTime)}});
  // An apply owns just this condition, so it cannot undo a kubelet's write.
  return {.verb = kube::Verb::Apply,
          .resource = api::kNodes,
          .key = node.key,
          .subresource = "status",
          .body = serialize(body),
          .fieldManager = "muster-gpu-health"};
}

}  // namespace

GpuHealth::GpuHealth(net::Scheduler& scheduler, kube::ApiServer& server, prom::Client* prometheus,
                     api::GpuHealthSettings settings, NodeOfPod nodeOfPod)
    : scheduler_(scheduler),
      prometheus_(prometheus),
      settings_(std::move(settings)),
      nodeOfPod_(std::move(nodeOfPod)),
      nodes_(scheduler, server, api::kNodes, readNode),
      writer_(scheduler, server) {
  nodes_.onChange([this](const auto& /*before*/, const auto& node) {
    if (node && reports_) reconcile(*node);
  });
}

GpuHealth::Node GpuHealth::readNode(const Json& object) {
  Node node{api::readMetadata(object)};
  for (const Json& each : items(at(object, "status", "conditions"))) {
    const auto field = [&](const char* name) { return std::string(asText(at(each, name))); };
    const auto changed = parseTime(field("lastTransitionTime"));
    node.conditions.push_back({field("type"), field("status"), field("reason"), field("message"),
                               changed ? *changed : Time()});
  }
  return node;
}

void GpuHealth::start() {
  nodes_.refresh([this] { poll(); });
}

std::string GpuHealth::exposition() const {
  const auto nodes = healthy_.get();
  if (!nodes || nodes->empty()) return {};
  std::string text =
      "# HELP muster_node_gpus_healthy 1 if no GPU of the node is sick, else 0.\n"
      "# TYPE muster_node_gpus_healthy gauge\n";
  for (const auto& [name, healthy] : *nodes) {
    text += fmt::format("muster_node_gpus_healthy{{node=\"{}\"}} {}\n", name, healthy ? 1 : 0);
  }
  return text;
}

void GpuHealth::poll() {
  if (prometheus_ == nullptr) {
    reports_.emplace();
    return finishRound();
  }
  const Time now = scheduler_.now();
  std::set<Duration> distinct{settings_.xidExpiry};
  nodes_.forEach([&](const Node& node) {
    distinct.insert(gpu::xidWindowOf(node.metadata.annotations, settings_, now));
  });
  const std::vector<Duration> windows(distinct.begin(), distinct.end());
  std::vector<std::string> queries(windows.size());
  std::ranges::transform(windows, queries.begin(), gpu::healthQuery);
  next_ = prom::queryAll(*prometheus_, std::move(queries),
                         [this, windows, now](const Result<std::vector<prom::Answer>>& answers) {
                           if (answers) {
                             failures_ = 0;
                             absorb(windows, *answers, now);
                           } else if (++failures_ == kMostHealthFailures) {
                             log::warning("GPU health is unknown: {}", answers.error().message);
                             reports_.emplace();
                           }
                           finishRound();
                         });
}

void GpuHealth::absorb(const std::vector<Duration>& windows,
                       const std::vector<prom::Answer>& answers, Time askedAt) {
  std::map<std::string, Key> byHostname;
  nodes_.forEach([&](const Node& node) {
    byHostname.emplace(lookup(node.metadata.labels, api::kHostnameLabel), node.metadata.key);
  });
  const auto nodeOf = [&](const std::string& host) -> kube::Cache<Node>::Pointer {
    if (auto named = nodes_.find({.name = host}); named || host.empty()) return named;
    if (byHostname.contains(host)) return nodes_.find(byHostname.at(host));
    return nodeOfPod_ ? nodes_.find({.name = nodeOfPod_(host)}) : nullptr;
  };
  auto& reports = reports_.emplace();
  for (std::size_t i = 0; i < windows.size(); ++i) {
    gpu::Health health = gpu::healthOf(answers[i].samples, settings_);
    for (const std::string& host : health.hosts) {
      if (const auto node = nodeOf(host)) reports[node->metadata.key.name].reporting = true;
    }
    for (gpu::Fault& fault : health.faults) {
      const auto node = nodeOf(fault.device.host);
      if (!node) continue;
      // A node that was cleared meanwhile takes the next longer window until the next round.
      const Duration own = gpu::xidWindowOf(node->metadata.annotations, settings_, askedAt);
      if (*std::ranges::lower_bound(windows, own) != windows[i]) continue;
      reports[node->metadata.key.name].faults.push_back(std::move(fault));
    }
  }
}

// It also repeats the writes that failed.
void GpuHealth::finishRound() {
  next_ = scheduler_.after(settings_.interval, [this] { poll(); });
  if (!reports_) return;
  std::map<std::string, bool> healthy;
  nodes_.forEach([&](const Node& node) {
    reconcile(node);
    const auto condition = judge(node);
    if (condition && condition->status != "Unknown") {
      healthy[node.metadata.key.name] = condition->isTrue();
    }
  });
  healthy_.publish(std::move(healthy));
}

std::optional<api::Condition> GpuHealth::judge(const Node& node) const {
  const auto found = reports_->find(node.metadata.key.name);
  const Report report = found == reports_->end() ? Report() : found->second;
  auto condition = gpu::judgeNode(node.conditions, report.faults, report.reporting, settings_);
  // Another checker cannot vouch for the faults that only Prometheus knows of.
  if (condition && condition->isTrue() && failures_ >= kMostHealthFailures) {
    condition->status = "Unknown";
    condition->reason = "NoMetrics";
    condition->message = "Prometheus does not answer";
  }
  return condition;
}

void GpuHealth::reconcile(const Node& node) {
  auto wanted = judge(node);
  if (!wanted) return;
  const api::Condition* stored = api::findCondition(node.conditions, wanted->type);
  const bool same = stored != nullptr && stored->status == wanted->status;
  wanted->lastTransitionTime = same ? stored->lastTransitionTime : scheduler_.now();
  if (same && *stored == *wanted) return;
  writer_.submit({.request = healthWriteOf(node.metadata, *wanted),
                  .done = [name = node.metadata.key.name](const kube::Outcome& outcome) {
                    if (outcome.kind == kube::Outcome::Kind::Done || outcome.code == 404) return;
                    log::warning("cannot set the GPU health of {}: {}", name, outcome.message);
                  }});
}

}  // namespace muster::controllers
