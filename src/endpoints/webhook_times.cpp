#include "endpoints/webhook_times.h"

#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <chrono>

namespace muster::endpoints {

struct WebhookTimes::Impl {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Histogram>& family =
      prometheus::BuildHistogram()
          .Name("muster_webhook_duration_seconds")
          .Help("From a whole request to its answer.")
          .Register(registry);
};

WebhookTimes::WebhookTimes() : impl_(std::make_unique<Impl>()) {}

WebhookTimes::~WebhookTimes() = default;

net::RequestHandler WebhookTimes::timed(const std::string& webhook, net::RequestHandler handler) {
  const prometheus::Histogram::BucketBoundaries buckets{0.000125, 0.00025, 0.0005, 0.001, 0.002,
                                                        0.004,    0.008,   0.032,  0.128, 1};
  return [&histogram = impl_->family.Add({{"webhook", webhook}}, buckets),
          handler = std::move(handler)](net::ServerRequest request, const net::Respond& respond) {
    using Clock = std::chrono::steady_clock;
    handler(std::move(request), [&, began = Clock::now()](net::ServerResponse response) {
      histogram.Observe(std::chrono::duration<double>(Clock::now() - began).count());
      respond(std::move(response));
    });
  };
}

std::string WebhookTimes::exposition() const {
  return prometheus::TextSerializer().Serialize(impl_->registry.Collect());
}

}  // namespace muster::endpoints
