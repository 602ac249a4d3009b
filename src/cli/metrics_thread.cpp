#include "cli/metrics_thread.h"

#include <thread>

#include "api/metrics_groups.h"
#include "controllers/health/gpu_health.h"
#include "endpoints/metrics_api/backend.h"

namespace muster::cli {

struct MetricsThread::Impl {
  Impl(const kube::ClusterAccess& access, const api::Settings& given, MetricsInputs inputs)
      : settings(given), ruleSet(std::move(inputs.ruleSet)), server(loop, access) {
    prom::Client* client =
        inputs.prometheus ? &prometheus.emplace(loop, *std::move(inputs.prometheus)) : nullptr;
    controllers::GpuHealth::NodeOfPod nodeOfPod;
    if (settings.metricsApi.enabled) {
      backend.emplace(loop, server, access, client, settings.metricsApi, ruleSet);
      nodeOfPod = [this](const std::string& name) { return backend->objects.nodeOfAgent(name); };
    }
    if (api::judgesGpuHealth(settings.gpuHealth, settings.prometheus)) {
      health.emplace(loop, server, client, settings.gpuHealth, std::move(nodeOfPod));
    }
  }

  const api::Settings& settings;
  rules::Rules ruleSet;
  net::EventLoop loop;
  kube::HttpApiServer server;
  std::optional<prom::Client> prometheus;
  std::optional<endpoints::hpa::Backend> backend;
  std::optional<controllers::GpuHealth> health;
  std::thread thread;
};

MetricsThread::MetricsThread(const kube::ClusterAccess& access, const api::Settings& settings,
                             MetricsInputs inputs)
    : impl_(std::make_unique<Impl>(access, settings, std::move(inputs))) {}

MetricsThread::~MetricsThread() {
  stop();
}

void MetricsThread::addRoutes(endpoints::Router& router, endpoints::Reports& reports,
                              const controllers::ControlPlane& plane) {
  if (!impl_->backend) return;
  endpoints::hpa::addMetricsApis(router, reports, *impl_->backend, plane, impl_->settings);
}

void MetricsThread::start() {
  if (!impl_->backend && !impl_->health) return;
  if (impl_->backend) impl_->backend->start();
  impl_->thread = std::thread([this] { impl_->loop.run(); });
}

void MetricsThread::stop() {
  if (!impl_->thread.joinable()) return;
  impl_->loop.stop();
  impl_->thread.join();
}

void MetricsThread::lead() {
  if (impl_->health) impl_->loop.post([this] { impl_->health->start(); });
}

void MetricsThread::setWriteDeadline(Instant deadline) {
  if (impl_->health)
    impl_->loop.post([this, deadline] { impl_->health->setWriteDeadline(deadline); });
}

std::string MetricsThread::exposition() const {
  return impl_->health ? impl_->health->exposition() : "";
}

}  // namespace muster::cli
