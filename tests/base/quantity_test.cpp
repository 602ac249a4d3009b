#include "base/quantity.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/json_literal.h"

namespace muster {
namespace {

Quantity quantity(std::string_view text) {
  return *Quantity::parse(text);
}

TEST(Quantity, PrintsInCanonicalForm) {
  const std::pair<std::string, std::string_view> rows[] = {
      {"0", "0"},
      {"-0Gi", "0"},
      {"1.", "1"},
      {".5", "500m"},
      {"+1.5", "1500m"},
      {"1000", "1k"},
      {"1E", "1E"},
      {"1000E", "1000E"},
      {"1E3", "1e3"},
      {"1e4", "10e3"},
      {"1e-2", "10e-3"},
      {"1e0", "1"},
      {"1.5Gi", "1536Mi"},
      {"1024Mi", "1Gi"},
      {"-2048Ki", "-2Mi"},
      {"0.5Ki", "512"},
      {"0.9765625Ki", "1k"},
      {"1.1Ki", "1126400m"},
      {"0.1n", "1n"},
      {"-0.1n", "-1n"},
      {"1.0000000001", "1000000001n"},
      {"0.0000000001Ki", "103n"},
      {"9Ei", "9223372036854775807"},
      {"1e-999999999999", "1e-9"},
      {"1e999999999999", "1e27"},
      {"0e999999999999", "0"},
      {std::string(500, '9'), "1000000000E"},
      {std::string(500, '0') + "7", "7"},
  };
  for (const auto& [text, canonical] : rows) EXPECT_EQ(quantity(text).text(), canonical) << text;
}

TEST(Quantity, RefusesWhatIsNotAQuantity) {
  for (const char* text : {"", ".", "-", "Gi", "1K", "1ki", "1GB", "1 ", " 1", "1e", "1e1.5",
                           "1e3Mi", "1.2.3", "--1", "0x10"}) {
    EXPECT_FALSE(Quantity::parse(text)) << text;
  }
  EXPECT_THAT(Quantity::parse("1GB").error().message, testing::HasSubstr("\"1GB\""));
}

TEST(Quantity, ReadsJsonNumbersAsWritten) {
  EXPECT_EQ(Quantity::fromJson(test::json("0.1"))->text(), "100m");
  EXPECT_EQ(Quantity::fromJson(test::json("4"))->text(), "4");
  EXPECT_EQ(Quantity::fromJson(test::json("18446744073709551615"))->text(), "18446744073709551615");
  EXPECT_FALSE(Quantity::fromJson(test::json("true")));
}

TEST(Quantity, IntegersRoundAwayFromZeroAndSaturate) {
  EXPECT_EQ(quantity("1001m").wholeValue(), 2);
  EXPECT_EQ(quantity("-1n").milliValue(), -1);
  EXPECT_EQ(quantity("8Ei").milliValue(), INT64_MAX);
  EXPECT_EQ(quantity("-1e25").wholeValue(), INT64_MIN);
  EXPECT_DOUBLE_EQ(quantity("1500m").approximate(), 1.5);
}

TEST(Quantity, ArithmeticKeepsTheFormatAndNeverWraps) {
  EXPECT_EQ((Quantity() + quantity("1Gi") + quantity("1073741824")).text(), "2Gi");
  EXPECT_EQ((quantity("1") - quantity("1500m")).text(), "-500m");
  EXPECT_EQ((quantity("3Ei") * quantity("0.5")).text(), "1536Pi");
  EXPECT_EQ((quantity("-1n") * quantity("1n")).text(), "-1n");
  const Quantity most = quantity("1e27");
  EXPECT_EQ(most + most, most);
  EXPECT_EQ(most * quantity("-1e27"), quantity("-1e27"));
}

TEST(Quantity, AgreesWithIntegerArithmeticAndReadsItsOwnText) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 2000; ++round) {
    const std::int64_t left = static_cast<std::int32_t>(random()) >> (random() % 31);
    const std::int64_t right = static_cast<std::int32_t>(random()) >> (random() % 31);
    const auto format = static_cast<Quantity::Format>(random() % 3);
    EXPECT_EQ((Quantity::milli(left) + Quantity::milli(right)).milliValue(), left + right);
    const Quantity product = Quantity::milli(left, format) * Quantity::milli(right);
    EXPECT_EQ(product, quantity(std::to_string(left * right) + "u"));
    EXPECT_EQ(quantity(product.text()), product);
    const Quantity bytes = Quantity::whole(left * 1024, format);
    EXPECT_EQ(quantity(bytes.text()), quantity(std::to_string(left) + "Ki"));
  }
}

}  // namespace
}  // namespace muster
