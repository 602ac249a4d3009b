#include "endpoints/webhooks.h"

#include <fmt/core.h>

#include <memory>
#include <utility>

#include "api/well_known.h"
#include "base/json_buffer.h"
#include "endpoints/reviews.h"
#include "jobs/parts.h"

namespace muster::endpoints {
namespace {

// The API server takes 3 MiB in a request, and a review holds the object twice.
constexpr std::size_t kLargestAdmission = std::size_t{16} << 20;
// A tree takes many times the memory of its text. A Workload on 100,000 nodes has 200,000 values.
constexpr std::size_t kMostValues = 500'000;

// Without building the tree. White space in an empty list or object makes it count one more.
std::size_t countValues(std::string_view json) {
  std::size_t values = 1;
  bool quoted = false;
  for (std::size_t index = 0; index + 1 < json.size(); ++index) {
    const char letter = json[index];
    const char next = json[index + 1];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      index += letter == '\\' ? 1 : 0;
    } else if (letter == ',' || (letter == '[' && next != ']') || (letter == '{' && next != '}')) {
      ++values;
    }
  }
  return values;
}

net::ServerResponse answerJson(const net::ServerRequest& request, std::size_t largest,
                               const std::function<net::ServerResponse(Json)>& answer) {
  const auto tooLarge = [](std::size_t limit, const char* unit) {
    return failure(413, "RequestEntityTooLarge",
                   fmt::format("a review may hold at most {} {}", limit, unit));
  };
  const std::string& text = request.body;
  if (request.method != "POST")
    return failure(405, "MethodNotAllowed", "a webhook takes only POST");
  if (text.size() > largest) return tooLarge(largest, "bytes");
  if (text.size() > kMostValues && countValues(text) > kMostValues) {
    return tooLarge(kMostValues, "values");
  }
  auto body = parseIntoOneBuffer(text);
  return body ? answer(*std::move(body)) : failure(400, "BadRequest", body.error().message);
}

net::RequestHandler takingJson(std::size_t largest,
                               std::function<net::ServerResponse(Json)> answer) {
  return [largest, answer = std::move(answer)](const net::ServerRequest& request,
                                               const net::Respond& respond) {
    respond(answerJson(request, largest, answer));
  };
}

}  // namespace

void addWebhooks(Router& router, WebhookTimes& times, api::Config config,
                 const controllers::Published<controllers::DefaultQueueNamespaces>& defaultQueues,
                 const controllers::Lineage& lineage,
                 const controllers::Published<controllers::DispatchingQueues>& dispatching) {
  router.add(api::kConversionPath,
             times.timed("conversion",
                         takingJson(net::ServerOptions().maxBodyBytes, answerConversionReview)));
  const auto shared = std::make_shared<const api::Config>(std::move(config));
  const auto admitting = [&](decltype(&answerAdmissionReview) answer) {
    auto admit = [answer, shared, &defaultQueues, &lineage, &dispatching](const Json& review) {
      return answer(review, *shared, defaultQueues.get().get(), lineage, dispatching.get().get());
    };
    return times.timed("admission", takingJson(kLargestAdmission, std::move(admit)));
  };
  router.add(api::kAdmissionPath, admitting(answerAdmissionReview));
  router.add(jobs::kPartsPath, admitting(answerPartReview));
}

}  // namespace muster::endpoints
