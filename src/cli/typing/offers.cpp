#include "cli/typing/offers.h"

#include <set>

#include "api/meta.h"
#include "insight/usage/summary.h"
#include "kube/list_page.h"
#include "kube/session.h"
#include "net/http.h"

namespace muster::cli {
namespace {

// A Workload goes by its job.
std::string offeredName(const api::ObjectMeta& object, const api::Resource& kind) {
  if (kind != api::kWorkloads) return object.key.name;
  if (object.ownerReferences.empty()) return "workload/" + object.key.name;
  const api::OwnerReference& owner = object.ownerReferences.front();
  return net::lowerCase(owner.kind) + "/" + owner.name;
}

}  // namespace

Words offersOf(Offer offer, const Reading& line) {
  if (offer == Offer::UsageDimensions) return insight::usageDimensions();
  if (offer == Offer::Nothing) return {};
  auto access = kube::loadClusterAccess({line.valueOf("--kubeconfig"), line.valueOf("--context")});
  if (!access) return {};
  const std::string ns =
      line.valueOf("--namespace").empty() ? access->ns : line.valueOf("--namespace");
  kube::Session session(*std::move(access));
  std::set<std::string> names;
  bool answers = true;
  // One page, since someone waits at the keyboard.
  const auto add = [&](const api::Resource& kind, const char* prefix) {
    if (!answers) return;
    const kube::Reply reply = session.send({.verb = kube::Verb::List,
                                            .resource = kind,
                                            .key = {kind.namespaced ? ns : "", ""},
                                            .limit = kube::kPageSize,
                                            .timeout = std::chrono::seconds(3)});
    answers = reply.code != 0;
    const auto page = parseJson(reply.body);
    if (!page) return;
    for (const Json& object : items(at(*page, "items")))
      names.insert(prefix + offeredName(api::readMetadata(object), kind));
  };
  if (offer == Offer::Namespaces) add(api::kNamespaces, "");
  if (offer == Offer::LocalQueues) add(api::kLocalQueues, "");
  if (offer == Offer::ClusterQueues) add(api::kClusterQueues, "");
  if (offer == Offer::Jobs || offer == Offer::JobsAndQueues) add(api::kWorkloads, "");
  if (offer == Offer::JobsAndQueues) {
    add(api::kLocalQueues, "queue/");
    add(api::kClusterQueues, "clusterqueue/");
  }
  return {names.begin(), names.end()};
}

}  // namespace muster::cli
