#include "dashboard/gate.h"

#include <algorithm>

#include "base/encoding.h"

namespace muster::dashboard {
namespace {

std::string_view bearerOf(const net::ServerRequest& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view value = request.header("authorization");
  if (net::lowerCase(value.substr(0, kScheme.size())) != kScheme) return {};
  return net::trimmed(value.substr(kScheme.size()));
}

}  // namespace

// Another site can point a name of its own at this machine, and then shares the page's origin.
std::optional<net::ServerResponse> Gate::checkHost(const net::ServerRequest& request) const {
  std::string_view host = request.header("host");
  if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  if (shared() || isLoopback(host)) return std::nullopt;
  return refusal(403, "this dashboard answers only at the address that it printed");
}

std::optional<net::ServerResponse> Gate::checkCall(const net::ServerRequest& request) const {
  // A proxy adds the viewer's token to whatever their browser sends, for any page.
  const std::string_view site = request.header("sec-fetch-site");
  if (request.header(kPageHeader).empty() || (!site.empty() && site != "same-origin")) {
    return refusal(403, "only the dashboard's own page may call this");
  }
  if (!shared()) {
    // Digests, so that the time of the comparison says nothing of the key.
    if (sha256Hex(bearerOf(request)) == sha256Hex(key_)) return std::nullopt;
    return demand("key", "open the address that `muster dashboard` printed, with its key");
  }
  const std::string token = tokenOf(request);
  if (token.empty()) return demand("token", "");
  if (std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) return std::nullopt;
  return demand("token", "a token has only printable characters, and no spaces");
}

std::string Gate::tokenOf(const net::ServerRequest& request) const {
  if (!shared()) return {};
  for (const std::string_view token :
       {bearerOf(request), request.header("x-forwarded-access-token"),
        request.header("x-auth-request-access-token")}) {
    if (!token.empty()) return std::string(token);
  }
  return {};
}

bool isLoopback(std::string_view host) {
  return host == "127.0.0.1" || host == "localhost" || host == "::1" || host == "[::1]";
}

net::ServerResponse refusal(int status, std::string_view message) {
  return {.status = status, .body = serialize(Json(JsonObject{{"message", message}}))};
}

net::ServerResponse demand(const char* credential, std::string_view message) {
  return {.status = 401,
          .body = serialize(Json(JsonObject{{"message", message}, {"needs", credential}}))};
}

void harden(net::ServerResponse& response) {
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"},
       {"Cross-Origin-Opener-Policy", "same-origin"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
}

}  // namespace muster::dashboard
