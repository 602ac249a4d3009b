#include "base/encoding.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace muster {
namespace {

const unsigned char* asBytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* writableBytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

std::string encodeBase64(std::string_view bytes) {
  // OpenSSL writes a terminator.
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(writableBytes(text), asBytes(bytes), static_cast<int>(bytes.size())));
  return text;
}

Result<std::string> decodeBase64(std::string_view text) {
  // The text may be a credential, so the error does not repeat it.
  const Error malformed{"not valid base64"};
  std::string packed(text);
  std::erase_if(packed, [](unsigned char letter) { return std::isspace(letter) != 0; });

  // OpenSSL reads padding anywhere as zeros and skips some trailing letters.
  const std::size_t length = std::min(packed.find('='), packed.size());
  const std::size_t padding = packed.size() - length;
  if (padding > 2 || packed.find_first_not_of('=', length) != std::string::npos) return malformed;
  std::string bytes(packed.size(), '\0');
  const int decoded =
      EVP_DecodeBlock(writableBytes(bytes), asBytes(packed), static_cast<int>(packed.size()));
  if (decoded < 0 || static_cast<std::size_t>(decoded) * 4 != packed.size() * 3) return malformed;
  bytes.resize(length * 3 / 4);
  return bytes;
}

std::string sha1Hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(asBytes(bytes), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256Hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(asBytes(bytes), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace muster
