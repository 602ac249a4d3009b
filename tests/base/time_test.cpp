#include "base/time.h"

#include <gmock/gmock.h>

#include <random>

namespace muster {
namespace {

using namespace std::chrono_literals;

TEST(Time, ReadsAnyOffsetAndFraction) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z"},
      {"2024-02-29T23:59:59.5Z", "2024-02-29T23:59:59.500000Z"},
      {"2025-01-01T01:00:00+05:30", "2024-12-31T19:30:00.000000Z"},
      {"2025-12-31T23:00:00.123456789-02:00", "2026-01-01T01:00:00.123456Z"},
      {"1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.250000Z"},
      {"0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000000Z"},
  };
  for (const auto& [text, utc] : rows) EXPECT_EQ(formatMicroTime(*parseTime(text)), utc);
  EXPECT_EQ(parseTime("2001-09-09T01:46:40Z")->time_since_epoch(), 1'000'000'000s);
}

TEST(Time, RefusesWhatIsNotATime) {
  for (const char* text :
       {"", "2025-01-01", "2025-01-01T00:00:00", "2025-02-29T00:00:00Z", "2025-13-01T00:00:00Z",
        "2025-01-01T24:00:00Z", "2025-01-01T00:00:60Z", "2025-01-01T00:00:00.Z",
        "2025-01-01 00:00:00Z", "2025-01-01T00:00:00+0100", "2025-01-01T00:00:00Zx"}) {
    EXPECT_FALSE(parseTime(text)) << text;
  }
}

TEST(Time, NeverWritesAYearThatCannotBeReadBack) {
  EXPECT_EQ(formatTime(Time::max()), "9999-12-31T23:59:59Z");
  EXPECT_EQ(formatTime(Time::min()), "0000-01-01T00:00:00Z");
}

TEST(Time, SurvivesARoundTrip) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const Time time{Duration(random() % 250'000'000'000'000'000)};
    EXPECT_EQ(*parseTime(formatMicroTime(time)), time);
    EXPECT_EQ(*parseTime(formatTime(time)), wholeSeconds(time));
    const Duration duration((static_cast<std::int64_t>(random()) / 1000) >> (random() % 52));
    EXPECT_EQ(*parseDuration(formatDuration(duration)), duration);
  }
}

TEST(Duration, ReadsAndWritesAsGoDoes) {
  const std::tuple<std::string_view, Duration, std::string_view> rows[] = {
      {"0", 0s, "0s"},
      {"90s", 90s, "1m30s"},
      {"1h30m", 90min, "1h30m0s"},
      {"1.5h", 90min, "1h30m0s"},
      {"250ms", 250ms, "250ms"},
      {"-.5s", -500ms, "-500ms"},
      {"+1.s", 1s, "1s"},
      {"1500us", 1500us, "1.5ms"},
      {"1999ns", 1us, "1\u00b5s"},
  };
  for (const auto& [text, duration, canonical] : rows) {
    EXPECT_EQ(*parseDuration(text), duration) << text;
    EXPECT_EQ(formatDuration(duration), canonical);
  }
}

TEST(Duration, RefusesWhatIsNotADuration) {
  for (const char* text : {"", "-", "5", "s", ".s", "1d", "1h 30m", "1h-3m", "1e3s", "2562048h",
                           "99999999999999999999999999999999999999999999h"}) {
    EXPECT_FALSE(parseDuration(text)) << text;
  }
}

}  // namespace
}  // namespace muster
