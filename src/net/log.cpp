#include "net/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <memory>
#include <string>

namespace muster::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("muster", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum toSpdlog(Level level) {
  switch (level) {
    case Level::Debug: return spdlog::level::debug;
    case Level::Info: return spdlog::level::info;
    case Level::Warning: return spdlog::level::warn;
    case Level::Error: return spdlog::level::err;
    case Level::Off: break;
  }
  return spdlog::level::off;
}

}  // namespace

void setLevel(Level level) {
  logger().set_level(toSpdlog(level));
}

bool enabled(Level level) {
  return logger().should_log(toSpdlog(level));
}

void write(Level level, std::string_view line) {
  // Messages quote users' text, which must neither start a line nor steer a terminal.
  std::string plain(line);
  std::ranges::replace_if(
      plain, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  logger().log(toSpdlog(level), spdlog::string_view_t(plain));
}

}  // namespace muster::log
