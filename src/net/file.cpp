#include "net/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace muster::net {
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Error fileError(std::string_view verb, const std::string& path) {
  return {fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(errno))};
}

}  // namespace

Result<std::string> readFile(const std::string& path, std::size_t maxBytes) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return fileError("read", path);
  std::string content;
  std::array<char, 16384> buffer{};
  while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    if (size > maxBytes - content.size()) {
      return Error{fmt::format("cannot read {}: it is larger than {} bytes", path, maxBytes)};
    }
    content.append(buffer.data(), size);
  }
  if (std::ferror(file.get()) != 0) return fileError("read", path);
  return content;
}

Result<> writeFile(const std::string& path, std::string_view content, unsigned mode) {
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return fileError("write", path);
  const File file(fdopen(descriptor, "wb"), std::fclose);
  const bool written =
      file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
      std::fflush(file.get()) == 0 && fchmod(descriptor, mode) == 0 && fsync(descriptor) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0;
  if (written) return {};
  Error error = fileError("write", path);
  unlink(draft.c_str());
  return error;
}

}  // namespace muster::net
