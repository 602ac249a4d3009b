#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/event_loop.h"
#include "prometheus/answer.h"
#include "prometheus/server.h"

namespace muster::prom {

// Asks one Prometheus, on one loop's thread. Every selector gets the server's matchers and its
// limit on a sample's age. Equal questions that are open at once share one request. It never calls
// back before returning, and an error names the server and the cause.
class Client {
 public:
  using Done = std::function<void(const Result<Answer>&)>;

  Client(net::EventLoop& loop, Server server);
  ~Client();

  // The values now.
  net::Handle query(std::string_view expression, Done done);
  // The values during the `span` that ends now, `step` apart.
  net::Handle range(std::string_view expression, Duration span, Duration step, Done done);
  // The labels of the series that a selector has matched within `window`.
  net::Handle series(std::string_view selector, Duration window, Done done);
  // The same, but only each distinct name.
  net::Handle names(const std::vector<std::string>& selectors, Duration window, Done done);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Blocking calls, for commands.
class Session {
 public:
  explicit Session(Server server) : client_(loop_, std::move(server)) {}

  Result<Answer> query(std::string_view expression);

 private:
  net::EventLoop loop_;
  Client client_;
};

}  // namespace muster::prom
