#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <random>

#include "net/event_loop.h"

// Only for this folder's sources: Asio is slow to compile.
namespace muster::net {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

struct EventLoop::Impl {
  bool gathers = false;
  // HTTP requests other than streams, and a running mean of their times.
  int awaited = 0;
  Duration answerTime{};
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keepRunning{io.get_executor()};
  std::mt19937_64 random{(std::uint64_t{std::random_device()()} << 32) | std::random_device()()};
};

}  // namespace muster::net
