#include "install/helm_release.h"

#include <fmt/format.h>

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/encoding.h"
#include "base/yaml.h"
#include "install/objects.h"

namespace muster::install {
namespace {

// zlib's way to ask for gzip's framing.
constexpr int kGzipWindow = 16 + MAX_WBITS;
constexpr std::size_t kLargestRecord = 256 << 20;

// Runs a prepared stream to its end.
Result<std::string> pump(z_stream& stream, std::string_view input, int (*step)(z_streamp, int),
                         int flush, int (*end)(z_streamp)) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  std::array<char, 1 << 16> chunk{};
  int state = Z_OK;
  while (state == Z_OK && output.size() < kLargestRecord) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    state = step(&stream, flush);
    output.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  end(&stream);
  if (state != Z_STREAM_END) return Error{"it is not whole gzip data"};
  return output;
}

// A Secret's base64 holds Helm's own, which holds gzipped JSON.
Result<Json> decodeRecord(std::string_view stored) {
  auto bytes = decodeBase64(stored);
  if (bytes) bytes = decodeBase64(*bytes);
  if (!bytes) return bytes.error();
  z_stream stream{};
  inflateInit2(&stream, kGzipWindow);
  const auto text = pump(stream, *bytes, inflate, Z_NO_FLUSH, inflateEnd);
  return text ? parseJson(*text) : text.error();
}

Result<std::string> encodeRecord(const Json& record) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL,
               Z_DEFAULT_STRATEGY);
  const auto bytes = pump(stream, serialize(record), deflate, Z_FINISH, deflateEnd);
  if (!bytes) return bytes.error();
  return encodeBase64(encodeBase64(*bytes));
}

// Documents that need no mark stay as they were written.
std::string withKeptObjects(std::string_view manifest, const ObjectTest& chosen) {
  std::string marked;
  while (!manifest.empty()) {
    const std::size_t next = manifest.find("\n---\n");
    const std::string_view text = manifest.substr(0, next == manifest.npos ? next : next + 1);
    manifest.remove_prefix(text.size());
    auto documents = parseYaml(text);
    Json* object = documents && documents->size() == 1 ? &documents->front().value : nullptr;
    if (object == nullptr || !chosen(*object) ||
        at(*object, "metadata", "annotations", kResourcePolicy) == "keep") {
      marked += text;
      continue;
    }
    ensure(*object, "metadata", "annotations", kResourcePolicy) = "keep";
    marked += "---\n" + toYaml(*object);
  }
  return marked;
}

}  // namespace

Result<> markKept(Json& secret, const ObjectTest& chosen) {
  auto record = decodeRecord(asText(at(secret, "data", "release")));
  if (!record) {
    return Error{fmt::format("cannot read Helm's record in the Secret {}: {}", keyOf(secret).text(),
                             record.error().message)};
  }
  if (at(*record, "chart", "metadata", "name") == kName) return {};
  const std::string marked = withKeptObjects(asText(at(*record, "manifest")), chosen);
  if (marked == asText(at(*record, "manifest"))) return {};
  ensure(*record, "manifest") = marked;
  const auto stored = encodeRecord(*record);
  if (!stored) return stored.error();
  ensure(secret, "data", "release") = *stored;
  return {};
}

Result<> keepOnUninstall(Installer& installer, const Key& release, const ObjectTest& chosen) {
  const auto revisions = installer.list(
      api::kSecrets, fmt::format("owner=helm,name={},status!=superseded", release.name),
      release.ns);
  if (!revisions) return revisions.error();
  if (revisions->empty()) {
    installer.report(fmt::format(
        "Warning: no Secret holds the Helm release {}. If Helm stores it elsewhere, never "
        "uninstall it: that would delete every queue",
        release.text()));
    return {};
  }
  for (const Json& revision : *revisions) {
    const auto marked = installer.edit(api::kSecrets, keyOf(revision),
                                       [&](Json& secret) { return markKept(secret, chosen); });
    if (!marked) return marked.error();
  }
  installer.report("the Helm release " + release.text() + " now keeps what muster uses");
  return {};
}

}  // namespace muster::install
