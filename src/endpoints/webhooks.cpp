#include "endpoints/webhooks.h"

#include <utility>

#include "api/well_known.h"
#include "base/json_buffer.h"
#include "endpoints/reviews.h"

namespace muster::endpoints {
namespace {

net::RequestHandler takingJson(std::function<net::ServerResponse(Json)> answer) {
  return
      [answer = std::move(answer)](const net::ServerRequest& request, const net::Respond& respond) {
        if (request.method != "POST") {
          respond(failure(405, "MethodNotAllowed", "a webhook takes only POST"));
          return;
        }
        auto body = parseIntoOneBuffer(request.body);
        respond(body ? answer(*std::move(body)) : failure(400, "BadRequest", body.error().message));
      };
}

}  // namespace

void addWebhooks(Router& router, WebhookTimes& times, api::Config config,
                 const controllers::Published<controllers::DefaultQueueNamespaces>& defaultQueues,
                 const controllers::Lineage& lineage) {
  router.add(api::kConversionPath, times.timed("conversion", takingJson(answerConversionReview)));
  auto admit = [config = std::move(config), &defaultQueues, &lineage](const Json& review) {
    return answerAdmissionReview(review, config, defaultQueues.get().get(), lineage);
  };
  router.add(api::kAdmissionPath, times.timed("admission", takingJson(std::move(admit))));
}

}  // namespace muster::endpoints
