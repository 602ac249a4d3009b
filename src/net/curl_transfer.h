#pragma once

#include <curl/curl.h>

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "net/http_client.h"

// Only for this folder's sources.
namespace muster::net {

// One request as a libcurl handle, and what has come back so far. libcurl must not be entered from
// its own callbacks, so those only collect and the caller's callbacks run afterwards.
class CurlTransfer {
 public:
  // `dataWaiting` is called from within libcurl when a stream has something for deliverData().
  CurlTransfer(const Scheduler& clock, HttpRequest request, std::function<void()> dataWaiting);
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;

  Result<> prepare();
  CURL* handle() const { return easy_.get(); }
  void deliverData();
  HttpResponse finish(CURLcode code);

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }
  void setPem(CURLoption option, const std::string& pem);
  Result<> setMessage();
  void setRoute(const Url& url);
  void setTls();
  void setCallbacks();

  bool mayStart();
  void takeHeader(std::string_view line);
  bool takeBody(std::string_view data);
  int status() const;
  std::string explain(CURLcode code) const;

  using List = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;
  static void append(List& list, const std::string& line);

  const Scheduler& clock_;
  HttpRequest request_;
  std::function<void()> dataWaiting_;
  HttpResponse response_;
  std::string streamed_;
  std::string proxy_;
  // Why we ourselves stopped the transfer.
  std::string aborted_;
  int starts_ = 0;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  List headers_{nullptr, curl_slist_free_all};
  List connectTo_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace muster::net
