#include "dashboard/files.h"

#include <zlib.h>

#include <algorithm>

#include "dashboard/bundle.h"
#include "dashboard/gate.h"
#include "net/file.h"

namespace muster::dashboard {
namespace {

const char* contentTypeOf(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return name.ends_with(".woff2") ? "font/woff2" : "text/plain; charset=utf-8";
}

}  // namespace

net::ServerResponse fileAt(std::string_view path, const std::string& folder) {
  const std::string_view name = path.size() <= 1 ? "index.html" : path.substr(1);
  const auto files = bundledFiles();
  const auto file = std::ranges::find(files, name, &BundledFile::name);
  if (file == files.end()) return refusal(404, "there is no such file");
  if (folder.empty()) return {200, contentTypeOf(name), std::string(file->content)};
  auto content = net::readFile(folder + "/" + std::string(name));
  if (!content) return refusal(404, content.error().message);
  return {200, contentTypeOf(name), *std::move(content)};
}

void compressBody(net::ServerResponse& response) {
  constexpr std::size_t kLeastWorthwhile = 4096;
  constexpr int kGzipFraming = 16;
  constexpr int kMemoryLevel = 8;
  z_stream stream{};
  if (response.body.size() < kLeastWorthwhile ||
      deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipFraming, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return;
  }
  std::string packed(deflateBound(&stream, response.body.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(response.body.data());
  stream.avail_in = static_cast<uInt>(response.body.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const bool whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (!whole) return;
  response.body = std::move(packed);
  response.headers.emplace_back("Content-Encoding", "gzip");
}

}  // namespace muster::dashboard
