#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "net/http.h"
#include "net/process.h"

// libcurl has rules of its own, but kubectl's are Go's: loopback is never proxied, and NO_PROXY is
// matched against the server's address even under another TLS name.
namespace muster::net {
namespace {

std::string eitherCase(const char* name) {
  const std::string value = environmentVariable(name);
  return value.empty() ? environmentVariable(lowerCase(name).c_str()) : value;
}

// 4 or 16 bytes, or none for a name.
std::string addressBytes(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string text(host);
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return {bytes.data(), 16};
  return {};
}

bool inNetwork(const std::string& address, std::string_view cidr) {
  const std::size_t slash = cidr.find('/');
  const std::string network = addressBytes(cidr.substr(0, slash));
  std::size_t bits = 0;
  const auto parsed = std::from_chars(cidr.data() + slash + 1, cidr.data() + cidr.size(), bits);
  if (parsed.ec != std::errc() || address.empty() || network.size() != address.size()) return false;
  for (std::size_t bit = 0; bit < std::min(bits, 8 * address.size()); ++bit) {
    if (((address[bit / 8] ^ network[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool exempts(std::string_view entry, const Url& url) {
  const std::string host = lowerCase(url.host);
  const std::string address = addressBytes(host);
  if (entry == "*") return true;
  if (entry.find('/') != std::string_view::npos) return inNetwork(address, entry);
  if (const std::size_t colon = entry.rfind(':');
      colon != std::string_view::npos && addressBytes(entry).empty()) {
    if (entry.substr(colon + 1) != url.port) return false;
    entry = entry.substr(0, colon);
  }
  if (!address.empty()) return address == addressBytes(entry);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && (host == entry || host.ends_with("." + std::string(entry)));
}

}  // namespace

std::string proxyFromEnvironment(const Url& url) {
  std::string proxy = eitherCase(url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty() || url.host == "localhost") return {};
  const std::string exemptions = "127.0.0.0/8,::1," + lowerCase(eitherCase("NO_PROXY"));
  for (const std::string_view entry : splitOn(',', exemptions)) {
    if (exempts(trimmed(entry), url)) return {};
  }
  return proxy;
}

}  // namespace muster::net
