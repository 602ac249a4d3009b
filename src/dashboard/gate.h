#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/tls_server.h"

// Decides which requests are heard at all.
namespace muster::dashboard {

// A page of another origin can send this header only with the server's consent, which it never
// gets.
inline constexpr const char* kPageHeader = "x-muster-dashboard";

class Gate {
 public:
  // With a key, the server acts with its user's credentials, for whoever on this machine shows the
  // key. Without one it has none, and each request must bring a token for the cluster.
  explicit Gate(std::string key) : key_(std::move(key)) {}

  bool shared() const { return key_.empty(); }
  // For every request.
  std::optional<net::ServerResponse> checkHost(const net::ServerRequest& request) const;
  // For a request for anything but the page's own files.
  std::optional<net::ServerResponse> checkCall(const net::ServerRequest& request) const;
  // The viewer's token. Empty unless the server is shared.
  std::string tokenOf(const net::ServerRequest& request) const;

 private:
  std::string key_;
};

// An address or a name, without a port.
bool isLoopback(std::string_view host);

// {"message": …}
net::ServerResponse refusal(int status, std::string_view message);
// A 401, which also says whether the page should ask for a "key" or a "token".
net::ServerResponse demand(const char* credential, std::string_view message);
// Adds the headers that keep other pages from framing, embedding or scripting the answer.
void harden(net::ServerResponse& response);

}  // namespace muster::dashboard
