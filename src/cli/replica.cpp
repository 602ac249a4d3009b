#include "cli/replica.h"

#include <atomic>
#include <csignal>
#include <filesystem>
#include <optional>

#include "cli/serving_thread.h"
#include "controllers/cluster.h"
#include "controllers/control_plane.h"
#include "controllers/multikueue/http_connector.h"
#include "endpoints/insight/routes.h"
#include "endpoints/liveness.h"
#include "endpoints/metrics.h"
#include "endpoints/readiness.h"
#include "endpoints/visibility.h"
#include "endpoints/webhooks.h"
#include "insight/audit/activity_query.h"
#include "install/certificate_keeper.h"
#include "install/objects.h"
#include "install/webhook_keeper.h"
#include "net/log.h"
#include "prometheus/client.h"

namespace muster::cli {
namespace {

// A kind that cannot be listed may be waiting for this replica to convert it.
bool hasTriedEveryList(const controllers::Cluster& cluster) {
  bool all = true;
  controllers::Cluster::forEachCache(cluster, [&](const auto& cache) {
    all = all && (cache.synced() || !cache.lastFailure().empty());
  });
  return all;
}

std::string expiryExposition(Time expiry) {
  return fmt::format("# HELP {0} When the serving certificate ends.\n# TYPE {0} gauge\n{0} {1}\n",
                     "muster_certificate_expiry_timestamp_seconds",
                     std::chrono::floor<std::chrono::seconds>(expiry).time_since_epoch().count());
}

// Owns the state. It starts in this order: certificate, TLS, caches, Lease. A list may need the
// conversion webhook, so TLS must come first.
class Replica {
 public:
  Replica(const kube::ClusterAccess& access, const api::Config& config, Address listen,
          MetricsInputs metrics)
      : config_(config),
        listen_(std::move(listen)),
        server_(loop_, access),
        plane_(loop_, server_, config),
        metrics_(loop_, plane_, config),
        certificates_(loop_, server_, config,
                      [this](const net::Certificate& certificate) { serve(certificate); }),
        webhooks_(loop_, server_),
        metricsThread_(access, config.settings, std::move(metrics)),
        serving_(access, loop_) {
    metricsThread_.addRoutes(router_, serving_.reports(), plane_);
    endpoints::addMetrics(router_, serving_.reports(), metrics_, [this] {
      return metricsThread_.exposition() + webhookTimes_.exposition() +
             expiryExposition(certificateExpiry_);
    });
    liveness_.addTo(router_);
    readiness_.addTo(router_);
    if (!queues()) return;
    endpoints::addWebhooks(router_, webhookTimes_, config, plane_.defaultQueueNamespaces(),
                           plane_.lineage(), plane_.dispatchingQueues());
    plane_.enableMultiKueue(workers_);
    endpoints::addVisibility(router_, serving_.reports(), plane_, config);
    endpoints::addInsight(router_, serving_.reports(), desk_.emplace(loop_, plane_, config), plane_,
                          config);
    plane_.setObserver(metrics_);
    plane_.onDefaultQueueNamespaces([this](const controllers::DefaultQueueNamespaces& namespaces) {
      webhooks_.setDefaultQueueNamespaces(namespaces);
    });
  }

  Result<> run() {
    if (auto reached = addClusterApiServer(); !reached) return reached;
    if (auto enabled = enableAudit(); !enabled) return enabled;
    const net::Handle signals = loop_.onSignal({SIGTERM, SIGINT}, [this](int) { shutDown(); });
    certificates_.start([this](const Error& error) { finish(error); });
    loop_.gatherWakeUps();
    loop_.run();
    metricsThread_.stop();
    if (desk_) desk_->stop();
    return result_;
  }

 private:
  bool queues() const { return !config_.settings.metricsApi.standalone; }

  Result<> addClusterApiServer() {
    const api::AutoscalerSettings& settings = config_.settings.autoscaler;
    const api::ClusterApiSettings& where = settings.clusterApi;
    if (!settings.scalesMachines() || where.kubeconfig.empty()) return {};
    auto access = kube::loadClusterAccess({where.kubeconfig, where.context});
    if (!access) return Error{"autoscaler.clusterApi.kubeconfig: " + access.error().message};
    const std::string mounted = std::string(install::kClusterApiFolder) + "/kubeconfig";
    std::error_code ignored;
    access->followedKubeconfig =
        std::filesystem::exists(mounted, ignored) ? mounted : where.kubeconfig;
    plane_.setClusterApiServer(clusterApi_.emplace(loop_, *std::move(access)));
    return {};
  }

  Result<> enableAudit() {
    if (!config_.settings.prometheus.url.empty()) {
      auto server = prom::serverOf(config_.settings.prometheus);
      if (!server) return server.error();
      server->timeout = std::max(server->timeout, insight::kActivityTimeout);
      auditSource_.emplace(loop_, *std::move(server));
    }
    plane_.enableAudit(auditSource_ ? &*auditSource_ : nullptr);
    plane_.enableUsage(auditSource_ ? &*auditSource_ : nullptr);
    return {};
  }

  void serve(const net::Certificate& certificate) {
    if (const auto info = net::inspectCertificate(certificate.certificatePem)) {
      certificateExpiry_ = info->notAfter;
    }
    if (serving_.started()) return serving_.setCertificate(certificate);
    auto started =
        serving_.start({.host = listen_.host, .port = listen_.port, .certificate = certificate},
                       [this](net::ServerRequest request, net::Respond respond) {
                         router_.handle(std::move(request), std::move(respond));
                       });
    if (!started) return finish(std::move(started));
    metricsThread_.start();
    if (queues()) {
      webhooks_.start();
      plane_.start();
    }
    readiness_.await([this] { return !queues() || hasTriedEveryList(plane_.cluster()); });
    if (!config_.leaderElection.leaderElect) return lead();
    serving_.compete(config_.leaderElection, electionCallbacks());
  }

  // They are called on the serving thread.
  kube::ElectionCallbacks electionCallbacks() {
    const auto acquired = [this] { loop_.post([this] { lead(); }); };
    const auto renewed = [this](Instant deadline) {
      metricsThread_.setWriteDeadline(deadline);
      loop_.post([this, deadline] { plane_.setWriteDeadline(deadline); });
    };
    const auto lost = [this] {
      loop_.post([this] { finish(Error{"lost the Lease; start again to stand by"}); });
    };
    return {.acquired = acquired, .renewed = renewed, .lost = lost};
  }

  void lead() {
    if (stopping_) return;
    metricsThread_.lead();
    if (queues()) plane_.lead();
  }

  void shutDown() {
    if (std::exchange(stopping_, true)) return finish(Error{"stopped at once by a second signal"});
    if (!serving_.started()) return finish({});
    readiness_.retire();
    log::info("stopping once the writes in flight have ended");
    plane_.drain([this] { serving_.retire([this] { loop_.stop(); }); });
  }

  void finish(Result<> result) {
    result_ = std::move(result);
    loop_.stop();
  }

  const api::Config& config_;
  Address listen_;
  net::EventLoop loop_;
  kube::HttpApiServer server_;
  std::optional<kube::HttpApiServer> clusterApi_;
  std::optional<prom::Client> auditSource_;
  controllers::HttpConnector workers_{loop_};
  controllers::ControlPlane plane_;
  controllers::Metrics metrics_;
  install::CertificateKeeper certificates_;
  install::WebhookKeeper webhooks_;
  MetricsThread metricsThread_;
  endpoints::WebhookTimes webhookTimes_;
  std::optional<endpoints::Desk> desk_;
  endpoints::Router router_;
  endpoints::Liveness liveness_{loop_};
  endpoints::Readiness readiness_{loop_};
  std::atomic<Time> certificateExpiry_;
  bool stopping_ = false;
  Result<> result_;
  // Last, so that its thread has ended before anything that it uses is destroyed.
  ServingThread serving_;
};

}  // namespace

Result<> runReplica(const kube::ClusterAccess& access, const api::Config& config,
                    const Address& listen, MetricsInputs metrics) {
  return Replica(access, config, listen, std::move(metrics)).run();
}

}  // namespace muster::cli
