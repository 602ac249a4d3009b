#include "install/webhook_keeper.h"

#include "install/objects.h"
#include "kube/status.h"
#include "net/log.h"

namespace muster::install {
namespace {

constexpr Duration kWebhookLookEvery = std::chrono::seconds(15);
constexpr Duration kWebhookRetryAfter = std::chrono::seconds(2);

}  // namespace

WebhookKeeper::WebhookKeeper(net::Scheduler& scheduler, kube::ApiServer& server)
    : scheduler_(scheduler), server_(server), mender_(server) {}

void WebhookKeeper::start() {
  look();
}

void WebhookKeeper::setDefaultQueueNamespaces(
    const std::set<std::string, std::less<>>& namespaces) {
  if (facts_.defaultQueueNamespaces == namespaces) return;
  facts_.defaultQueueNamespaces = namespaces;
  changed_ = true;
  if (idle_) look();
}

void WebhookKeeper::look() {
  idle_ = false;
  next_ = {};
  if (facts_.ownUser.empty()) {
    identify();
  } else {
    mend();
  }
}

void WebhookKeeper::identify() {
  const api::Resource reviews{"authentication.k8s.io", "v1", "SelfSubjectReview",
                              "selfsubjectreviews"};
  const JsonObject review{{"apiVersion", reviews.apiVersion()}, {"kind", reviews.kind}};
  next_ = server_.send({.verb = kube::Verb::Create, .resource = reviews, .body = serialize(review)},
                       [this](const kube::Reply& reply) {
                         if (const auto body = parseJson(reply.body); reply.ok() && body) {
                           facts_.ownUser = asText(at(*body, "status", "userInfo", "username"));
                         } else {
                           log::warning(
                               "cannot learn muster's own user name, so its writes pass "
                               "through its webhooks: {}",
                               kube::describe(reply));
                         }
                         mend();
                       });
}

void WebhookKeeper::mend() {
  mender_.mend(
      kWebhookConfigurations, {"", kName},
      [this](Json& configuration) -> Result<> {
        changed_ = false;
        applyFacts(configuration, facts_);
        return {};
      },
      [this](const kube::Reply& reply) { finishRound(reply); });
}

void WebhookKeeper::finishRound(const kube::Reply& reply) {
  const std::string failure = reply.ok() ? "" : kube::describe(reply);
  if (!failure.empty() && failure != lastFailure_) {
    log::warning("cannot update the webhook configuration: {}", failure);
  }
  lastFailure_ = failure;
  idle_ = true;
  Duration pause = changed_ ? Duration(0) : kWebhookLookEvery;
  if (!reply.ok()) pause = kWebhookRetryAfter;
  next_ = scheduler_.after(pause, [this] { look(); });
}

}  // namespace muster::install
