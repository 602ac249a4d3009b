#include "net/curl_transfer.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <system_error>

namespace muster::net {
namespace {

long inMilliseconds(Duration duration) {
  return std::max(std::chrono::ceil<std::chrono::milliseconds>(duration).count(), 1L);
}

// HTTP/1.1 has no ping, so TCP must notice a dead peer: within 45 s, as client-go does.
int detectDeadPeer(void* /*context*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  const auto set = [socket](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 45'000);
  return CURL_SOCKOPT_OK;
}

}  // namespace

CurlTransfer::CurlTransfer(const Scheduler& clock, HttpRequest request,
                           std::function<void()> dataWaiting)
    : clock_(clock), request_(std::move(request)), dataWaiting_(std::move(dataWaiting)) {
  if (!request_.settings) request_.settings = std::make_shared<ConnectionSettings>();
}

Result<> CurlTransfer::prepare() {
  const auto url = parseUrl(request_.url);
  if (!url) return url.error();
  setRoute(*url);
  setTls();
  setCallbacks();
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise giving up on a name lookup blocks the whole loop until the lookup ends.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_TIMEOUT_MS, inMilliseconds(request_.timeout));
  set(CURLOPT_CONNECTTIMEOUT_MS, inMilliseconds(HttpClient::kConnectTimeout));
  // The API server closes a connection after 90 idle seconds, and a write must not race with that.
  set(CURLOPT_MAXAGE_CONN, 60L);
  if (request_.onData) {
    set(CURLOPT_FRESH_CONNECT, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
  }
  return setMessage();
}

void CurlTransfer::append(List& list, const std::string& line) {
  list.reset(curl_slist_append(list.release(), line.c_str()));
}

Result<> CurlTransfer::setMessage() {
  for (const auto& [name, value] : request_.headers) {
    const std::string line = name + ": " + value;
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      return Error{fmt::format("the header {} holds a line break", percentEncode(name))};
    }
    append(headers_, line);
  }
  // Waiting for "100 Continue" would cost a round trip.
  append(headers_, "Expect:");
  set(CURLOPT_HTTPHEADER, headers_.get());
  if (request_.method == "GET") return {};
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
  set(CURLOPT_POSTFIELDS, request_.body.data());
  return {};
}

void CurlTransfer::setRoute(const Url& url) {
  const ConnectionSettings& settings = *request_.settings;
  proxy_ = settings.proxyUrl.empty() ? proxyFromEnvironment(url) : settings.proxyUrl;
  // As in Go, a SOCKS proxy resolves the name.
  if (proxy_.starts_with("socks5://")) proxy_.insert(6, "h");
  set(CURLOPT_PROXY, proxy_.c_str());
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);

  if (settings.serverName.empty() || url.scheme != "https") {
    return set(CURLOPT_URL, request_.url.c_str());
  }
  // libcurl verifies the URL's host, so that takes the name and the connection goes elsewhere.
  const std::string& name = settings.serverName;
  const std::string host = name.find(':') == std::string::npos ? name : "[" + name + "]";
  set(CURLOPT_URL, fmt::format("https://{}:{}{}", host, url.port, url.target).c_str());
  append(connectTo_, "::" + url.authority());
  set(CURLOPT_CONNECT_TO, connectTo_.get());
  append(headers_, "Host: " + url.authority());
}

void CurlTransfer::setPem(CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  set(option, &blob);
}

void CurlTransfer::setTls() {
  const ConnectionSettings& settings = *request_.settings;
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  if (settings.skipVerify) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (!settings.caBundle.empty()) {
    setPem(CURLOPT_CAINFO_BLOB, settings.caBundle);
    if (!proxy_.empty()) setPem(CURLOPT_PROXY_CAINFO_BLOB, settings.caBundle);
    // Otherwise the system's authorities would be trusted as well.
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
  }
  if (!settings.clientCertificate.empty()) {
    setPem(CURLOPT_SSLCERT_BLOB, settings.clientCertificate.certificatePem);
    setPem(CURLOPT_SSLKEY_BLOB, settings.clientCertificate.keyPem);
  }
}

void CurlTransfer::setCallbacks() {
  set(CURLOPT_SOCKOPTFUNCTION, detectDeadPeer);
  set(CURLOPT_PREREQDATA, this);
  set(
      CURLOPT_PREREQFUNCTION, +[](void* self, char*, char*, int, int) {
        return static_cast<CurlTransfer*>(self)->mayStart() ? CURL_PREREQFUNC_OK
                                                            : CURL_PREREQFUNC_ABORT;
      });
  set(CURLOPT_HEADERDATA, this);
  set(
      CURLOPT_HEADERFUNCTION, +[](char* data, std::size_t, std::size_t size, void* self) {
        static_cast<CurlTransfer*>(self)->takeHeader({data, size});
        return size;
      });
  set(CURLOPT_WRITEDATA, this);
  set(
      CURLOPT_WRITEFUNCTION, +[](char* data, std::size_t, std::size_t size, void* self) {
        return static_cast<CurlTransfer*>(self)->takeBody({data, size}) ? size : std::size_t{0};
      });
}

// Runs once a connection is ready, right before the request's first byte.
bool CurlTransfer::mayStart() {
  if (starts_ > 0 && request_.method != "GET") {
    // A refusal of the second copy would hide that the first one landed.
    aborted_ = "the connection broke before the answer came";
  } else if (clock_.monotonic() >= request_.sendBy) {
    aborted_ = "the time for sending passed before a connection was ready";
  } else {
    ++starts_;
  }
  return aborted_.empty();
}

void CurlTransfer::takeHeader(std::string_view line) {
  if (line.starts_with("HTTP/")) return response_.headers.clear();
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) return;
  response_.headers.emplace_back(lowerCase(line.substr(0, colon)), trimmed(line.substr(colon + 1)));
}

bool CurlTransfer::takeBody(std::string_view data) {
  if (request_.onData && status() / 100 == 2) {
    if (streamed_.empty()) dataWaiting_();
    streamed_ += data;
    return true;
  }
  if (data.size() > request_.maxResponseBytes - response_.body.size()) {
    aborted_ = fmt::format("the answer is larger than {} bytes", request_.maxResponseBytes);
    return false;
  }
  response_.body += data;
  return true;
}

void CurlTransfer::deliverData() {
  if (!streamed_.empty()) request_.onData(std::exchange(streamed_, {}));
}

int CurlTransfer::status() const {
  long code = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

std::string CurlTransfer::explain(CURLcode code) const {
  if (!aborted_.empty()) return aborted_;
  std::string text = detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(code);
  if (long cause = 0; code == CURLE_COULDNT_CONNECT &&
                      curl_easy_getinfo(easy_.get(), CURLINFO_OS_ERRNO, &cause) == CURLE_OK &&
                      cause != 0) {
    text = lowerCase(std::generic_category().message(static_cast<int>(cause)));
  }
  if (proxy_.empty()) return text;
  // A proxy's URL can hold a password.
  if (text.find(proxy_) != std::string::npos) return "the proxy's URL is not valid";
  return text + " (through a proxy)";
}

HttpResponse CurlTransfer::finish(CURLcode code) {
  if (code != CURLE_OK) return {.failure = explain(code), .neverSent = starts_ == 0};
  response_.status = status();
  return std::move(response_);
}

}  // namespace muster::net
