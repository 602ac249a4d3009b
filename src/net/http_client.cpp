#include "net/http_client.h"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <map>
#include <optional>
#include <vector>

#include "net/asio_loop.h"
#include "net/curl_transfer.h"

namespace muster::net {

// Drives libcurl's multi interface from the loop: it names the sockets and the time that it waits
// for, and is told when one is ready.
class HttpClient::Impl {
 public:
  explicit Impl(EventLoop& loop) : loop_(loop) {
    [[maybe_unused]] static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 256L);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, onSocket);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, onTimer);
  }

  ~Impl() {
    while (!calls_.empty()) take(calls_.begin()->first);
    curl_multi_cleanup(multi_);
  }

  Handle send(HttpRequest request, std::function<void(HttpResponse)> done) {
    const std::uint64_t id = ++lastId_;
    const bool streams = request.onData != nullptr;
    const auto call =
        std::make_shared<Call>(loop_, std::move(request), [this, id] { streaming_.push_back(id); });
    if (const auto prepared = call->transfer.prepare(); !prepared) {
      return loop_.after({}, [done = std::move(done), why = prepared.error().message] {
        done({.failure = why, .neverSent = true});
      });
    }
    call->id = id;
    call->done = std::move(done);
    if (!streams) {
      call->sent = loop_.monotonic();
      ++loop_.impl().awaited;
    }
    calls_.emplace(id, call);
    curl_easy_setopt(call->transfer.handle(), CURLOPT_PRIVATE, call.get());
    curl_multi_add_handle(multi_, call->transfer.handle());
    return Handle([this, id] { take(id); });
  }

 private:
  struct Call {
    Call(const Scheduler& clock, HttpRequest request, std::function<void()> dataWaiting)
        : transfer(clock, std::move(request), std::move(dataWaiting)) {}

    CurlTransfer transfer;
    std::uint64_t id = 0;
    // Absent for a stream.
    std::optional<Instant> sent;
    std::function<void(HttpResponse)> done;
  };

  // libcurl owns the descriptor.
  struct Socket {
    Socket(asio::io_context& io, curl_socket_t socket) : descriptor(io, socket) {}
    ~Socket() { descriptor.release(); }

    asio::posix::stream_descriptor descriptor;
    // Sets of CURL_POLL_IN and CURL_POLL_OUT.
    int wanted = 0;
    int awaited = 0;
  };

  static int onSocket(CURL* /*easy*/, curl_socket_t descriptor, int wanted, void* context,
                      void* /*socketContext*/) {
    Impl& self = *static_cast<Impl*>(context);
    if (wanted == CURL_POLL_REMOVE) {
      self.sockets_.erase(descriptor);
      return 0;
    }
    auto& socket = self.sockets_[descriptor];
    if (!socket) socket = std::make_shared<Socket>(self.loop_.impl().io, descriptor);
    socket->wanted = wanted;
    self.await(socket);
    return 0;
  }

  static int onTimer(CURLM* /*multi*/, long milliseconds, void* context) {
    Impl& self = *static_cast<Impl*>(context);
    self.timer_ = milliseconds < 0 ? Handle()
                                   : self.loop_.after(
                                         std::chrono::milliseconds(milliseconds),
                                         [&self] { self.act(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  }

  void await(const std::shared_ptr<Socket>& socket) {
    using Descriptor = asio::posix::stream_descriptor;
    for (const int event : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket->wanted & ~socket->awaited & event) == 0) continue;
      socket->awaited |= event;
      socket->descriptor.async_wait(
          event == CURL_POLL_IN ? Descriptor::wait_read : Descriptor::wait_write,
          [this, weak = std::weak_ptr(socket), event](ErrorCode) {
            if (!weak.expired()) onReady(weak, event);
          });
    }
  }

  // Holds no Socket while libcurl runs, which can close the descriptor and reuse its number.
  void onReady(const std::weak_ptr<Socket>& weak, int event) {
    Socket& socket = *weak.lock();
    socket.awaited &= ~event;
    if ((socket.wanted & event) == 0) return;
    act(socket.descriptor.native_handle(),
        event == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
    if (const auto alive = weak.lock()) await(alive);
  }

  void act(curl_socket_t descriptor, int events) {
    int count = 0;
    curl_multi_socket_action(multi_, descriptor, events, &count);
    std::vector<std::pair<std::uint64_t, CURLcode>> ended;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      Call* call = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
      ended.emplace_back(call->id, message->data.result);
    }

    // Any callback can cancel any call, or destroy the client.
    const std::weak_ptr<bool> alive = alive_;
    for (const std::uint64_t id : std::exchange(streaming_, {})) {
      if (const auto found = calls_.find(id); found != calls_.end()) {
        std::shared_ptr(found->second)->transfer.deliverData();
      }
      if (alive.expired()) return;
    }
    for (const auto& [id, code] : ended) {
      if (const auto call = take(id)) call->done(call->transfer.finish(code));
      if (alive.expired()) return;
    }
  }

  // Null if it has already ended.
  std::shared_ptr<Call> take(std::uint64_t id) {
    auto taken = calls_.extract(id);
    if (taken.empty()) return nullptr;
    if (const auto sent = taken.mapped()->sent) {
      EventLoop::Impl& load = loop_.impl();
      --load.awaited;
      load.answerTime += (loop_.monotonic() - *sent - load.answerTime) / 16;
    }
    curl_multi_remove_handle(multi_, taken.mapped()->transfer.handle());
    return std::move(taken.mapped());
  }

  EventLoop& loop_;
  CURLM* multi_ = nullptr;
  std::map<std::uint64_t, std::shared_ptr<Call>> calls_;
  std::uint64_t lastId_ = 0;
  std::vector<std::uint64_t> streaming_;
  std::map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
  Handle timer_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

HttpClient::HttpClient(EventLoop& loop) : impl_(std::make_unique<Impl>(loop)) {}

HttpClient::~HttpClient() = default;

Handle HttpClient::send(HttpRequest request, std::function<void(HttpResponse)> done) {
  return impl_->send(std::move(request), std::move(done));
}

}  // namespace muster::net
