#include "dashboard/server.h"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <algorithm>

#include "base/encoding.h"
#include "dashboard/files.h"
#include "dashboard/routes.h"
#include "kube/status.h"

namespace muster::dashboard {

Server::Server(net::EventLoop& loop, const survey::AuditSetup& setup, ServerSettings settings)
    : loop_(loop), setup_(setup), settings_(std::move(settings)), gate_(settings_.key) {
  if (setup.prometheus && !isBehindCluster(setup))
    telemetry_ = std::make_unique<Telemetry>(loop, *setup.prometheus, setup);
  sweep();
}

void Server::handle(net::ServerRequest request, net::Respond respond) {
  // On loopback, compressing takes longer than sending.
  const bool packs =
      gate_.shared() && request.header("accept-encoding").find("gzip") != std::string_view::npos;
  net::Respond send = [packs, respond = std::move(respond)](net::ServerResponse response) {
    harden(response);
    if (packs) compressBody(response);
    respond(std::move(response));
  };
  if (auto refused = gate_.checkHost(request)) return send(*std::move(refused));
  if (request.path == "/healthz") return send({200, "text/plain", "ok\n"});
  if (!request.path.starts_with("/api/")) return send(fileAt(request.path, settings_.folder));
  if (auto refused = gate_.checkCall(request)) return send(*std::move(refused));
  Viewer* viewer = viewerWith(gate_.tokenOf(request));
  if (viewer == nullptr)
    return send(refusal(503, "the dashboard has too many viewers; try again in a moment"));
  viewer->identify([this, viewer, request = std::move(request), send](const kube::Reply& identity) {
    answer(request, *viewer, identity, send);
  });
}

// Tokens that the API server has not accepted have seats of their own, and so push nobody out.
Viewer* Server::viewerWith(const std::string& token) {
  const std::string digest = sha256Hex(token);
  const Instant now = loop_.monotonic();
  if (!seats_.contains(digest)) {
    for (const bool accepted : {false, true}) {
      const auto alike = [&](const auto& entry) {
        return entry.second.viewer->accepted() == accepted;
      };
      const auto full = [&] {
        return std::cmp_greater_equal(std::ranges::count_if(seats_, alike), settings_.mostViewers);
      };
      if (!full()) continue;
      const Instant idle = now - (accepted ? Viewer::kTrustTime : std::chrono::seconds(1));
      std::erase_if(seats_,
                    [&](const auto& entry) { return alike(entry) && entry.second.used < idle; });
      if (full()) return nullptr;
    }
    seats_[digest].viewer = std::make_unique<Viewer>(loop_, setup_, token, telemetry_.get());
  }
  Seat& seat = seats_.at(digest);
  seat.used = now;
  return seat.viewer.get();
}

void Server::answer(const net::ServerRequest& request, Viewer& viewer, const kube::Reply& identity,
                    const net::Respond& respond) {
  if (!viewer.accepted()) {
    if (identity.code == 401 && gate_.shared())
      return respond(demand("token", "the API server does not accept this token"));
    return respond(refusal(502, kube::describe(identity)));
  }
  if (request.path == "/api/session") return respond({.body = serialize(sessionOf(viewer))});
  route({request, viewer, errands_, respond});
}

Json Server::sessionOf(const Viewer& viewer) const {
  return JsonObject{{"user", viewer.name()},
                    {"shared", gate_.shared()},
                    {"context", gate_.shared() ? "" : viewer.access().context},
                    {"scope", settings_.ns},
                    {"ownNamespace", gate_.shared() ? "" : viewer.access().ns},
                    {"prometheus", setup_.prometheus.has_value()},
                    {"grace", formatDuration(setup_.tolerances.grace)},
                    {"idleWindow", formatDuration(setup_.idleWindow)}};
}

void Server::sweep() {
  const Instant idle = loop_.monotonic() - kKeepTime;
  std::erase_if(seats_, [&](const auto& entry) { return entry.second.used < idle; });
  for (auto& entry : seats_) entry.second.viewer->dropViewsUnusedSince(idle);
  sweeping_ = loop_.after(kKeepTime / 4, [this] { sweep(); });
}

Result<std::string> makeKey() {
  std::string bytes(32, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) !=
      1)
    return Error{"the system gives no random numbers for a key"};
  return sha256Hex(bytes);
}

}  // namespace muster::dashboard
