#include "sandbox/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>

#include "net/file.h"

namespace muster::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMarker = ".muster-sandbox";

bool isSandboxName(std::string_view name) {
  constexpr std::size_t kLongestName = 63;
  return name.size() <= kLongestName && std::ranges::all_of(name, [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '-' || c == '_';
         });
}

}  // namespace

std::string environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

Result<fs::path> userFolder(const char* variable, std::string_view fallback) {
  if (const fs::path base = environment(variable); base.is_absolute()) return base / "muster";
  const fs::path home = environment("HOME");
  if (!home.is_absolute()) return Error{fmt::format("set HOME or {} to a folder", variable)};
  return home / fallback / "muster";
}

Result<Folder> Folder::locate(std::string name, std::string dir) {
  if (name.empty() && dir.empty()) {
    const std::string chosen = environment("MUSTER_SANDBOX");
    (chosen.find('/') == std::string::npos ? name : dir) = chosen;
  }
  if (!dir.empty()) {
    std::error_code failure;
    fs::path path = fs::weakly_canonical(fs::absolute(dir, failure), failure);
    if (failure) return Error{fmt::format("cannot use {}: {}", dir, failure.message())};
    return Folder(std::move(path));
  }
  if (!isSandboxName(name)) {
    return Error{fmt::format(
        "\"{}\" cannot name a sandbox: use up to 63 letters, digits, '-' and '_', or give --dir",
        name)};
  }
  const auto base = userFolder("XDG_STATE_HOME", ".local/state");
  if (!base) return base.error();
  return Folder(*base / "sandboxes" / (name.empty() ? "default" : name));
}

bool Folder::holdsSandbox() const {
  std::error_code ignored;
  return fs::exists(root_ / kMarker, ignored);
}

Result<Descriptor> Folder::claim() const {
  const auto unusable = [&](std::string_view why) {
    return Error{fmt::format("cannot use {} for a sandbox: {}", root_.string(), why)};
  };
  std::error_code failure;
  fs::create_directories(root_, failure);
  if (failure) return unusable(failure.message());
  Descriptor lock(open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.get() < 0) return unusable(std::generic_category().message(errno));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return unusable("one is starting there now");
  if (!holdsSandbox() && !fs::is_empty(root_, failure)) {
    return unusable("it holds other files; give a new or empty folder");
  }
  fs::permissions(root_, fs::perms::owner_all, failure);
  if (failure) return unusable(failure.message());
  if (auto marked = net::writeFile(root_ / kMarker, ""); !marked) return marked.error();

  clear();
  for (const Path& folder : {logs(), bin(), state("wanted")}) {
    fs::create_directories(folder, failure);
    if (failure) return unusable(failure.message());
  }
  return lock;
}

void Folder::clear() const {
  std::error_code ignored;
  for (const Path& own : {kubeconfig(), config(), logs(), state("")}) fs::remove_all(own, ignored);
}

void Folder::remove() const {
  if (!holdsSandbox()) return;
  clear();
  std::error_code ignored;
  if (std::distance(fs::directory_iterator(root_, ignored), {}) > 1) return;
  fs::remove(root_ / kMarker, ignored);
  fs::remove(root_, ignored);
}

}  // namespace muster::sandbox
