#include "base/encoding.h"

#include <gmock/gmock.h>

namespace muster {
namespace {

TEST(Base64, PadsEachLengthAndIgnoresWhiteSpace) {
  const std::pair<std::string, std::string_view> rows[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {{'\xff', '\0'}, "/wA="}};
  for (const auto& [bytes, text] : rows) {
    EXPECT_EQ(encodeBase64(bytes), text);
    EXPECT_EQ(*decodeBase64(text), bytes);
  }
  EXPECT_EQ(*decodeBase64(" Zm9v\r\nYg==\n"), "foob");
}

TEST(Base64, RefusesDamagedText) {
  for (const char* text : {"Z", "Zg=", "Z===", "Zg==Zg==", "Zm9*", "Zm9v----", "===="}) {
    EXPECT_FALSE(decodeBase64(text)) << text;
  }
}

TEST(Digests, MatchTheStandardVectors) {
  EXPECT_EQ(sha1Hex("abc"), "a9993e364706816aba3e25717850c26c9cd0d89d");
  EXPECT_EQ(sha256Hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace muster
