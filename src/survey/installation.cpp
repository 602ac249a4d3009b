#include "survey/installation.h"

#include "api/config.h"
#include "api/kinds.h"
#include "kube/status.h"

namespace muster::survey {

// Any tenant could make objects of muster's names, so it comes from one that only administrators
// write.
Result<std::string> namespaceOfMuster(kube::Session& session) {
  const kube::Reply reply =
      session.send({.resource = {"admissionregistration.k8s.io", "v1",
                                 "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"},
                    .key = {"", "muster"}});
  if (reply.code == 403) return std::string(api::kDefaultNamespace);
  if (!reply.ok() && reply.code != 404) return Error{kube::describe(reply)};
  const auto hooks = parseJson(reply.body);
  if (!hooks || items(at(*hooks, "webhooks")).empty()) {
    return Error{"muster is not installed; run `muster install`"};
  }
  const Json& first = items(at(*hooks, "webhooks")).front();
  return std::string(asText(at(first, "clientConfig", "service", "namespace")));
}

Result<std::optional<api::Pause>> fetchPause(kube::Session& session, const std::string& ns) {
  const auto stored = session.fetch({.resource = api::kNamespaces, .key = {"", ns}});
  if (!stored) return stored.error();
  return api::readPause(api::readMetadata(*stored));
}

std::optional<api::Pause> knownPause(kube::Session& session) {
  const auto ns = namespaceOfMuster(session);
  if (!ns) return std::nullopt;
  const auto pause = fetchPause(session, *ns);
  return pause ? *pause : std::nullopt;
}

}  // namespace muster::survey
