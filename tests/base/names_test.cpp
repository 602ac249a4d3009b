#include "base/names.h"

#include <gmock/gmock.h>

namespace muster {
namespace {

TEST(Names, EachFormAcceptsItsOwnLettersAndLength) {
  // L: DNS label, S: subdomain, Q: qualified name, V: label value.
  const std::pair<std::string, std::string_view> rows[] = {
      {"a-1", "LSQV"},
      {"a.b", "SQV"},
      {"A_b", "QV"},
      {"a..b", "QV"},
      {"", "V"},
      {"-a", ""},
      {"a.", ""},
      {"a b", ""},
      {"nvidia.com/gpu", "Q"},
      {"/a", ""},
      {"a/", ""},
      {"a/b/c", ""},
      {"A/b", ""},
      {std::string(63, 'a'), "LSQV"},
      {std::string(64, 'a'), "S"},
      {std::string(254, 'a'), ""},
  };
  for (const auto& [text, forms] : rows) {
    const std::string accepted =
        std::string(isDnsLabel(text) ? "L" : "") + (isDnsSubdomain(text) ? "S" : "") +
        (isQualifiedName(text) ? "Q" : "") + (isLabelValue(text) ? "V" : "");
    EXPECT_EQ(accepted, forms) << text;
  }
}

}  // namespace
}  // namespace muster
