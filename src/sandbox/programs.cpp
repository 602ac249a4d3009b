#include "sandbox/programs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <sstream>

#include "net/file.h"
#include "net/process.h"
#include "sandbox/folder.h"

namespace muster::sandbox {
namespace {

// CMake reads them from the files in cmake/. ./dev fills the same cache by the same rules.
struct Pins {
  const char* packages;
  const char* folder;
};
constexpr Pins kControlPlanePins{MUSTER_CONTROL_PLANE_PACKAGES,
                                 "control-plane-" MUSTER_CONTROL_PLANE_DIGEST};
constexpr Pins kPrometheusPins{MUSTER_PROMETHEUS_PACKAGES, "prometheus-" MUSTER_PROMETHEUS_DIGEST};

bool isProgram(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::string findInstaller() {
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    std::istringstream folders(environment("PATH"));
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (!folder.empty() && isProgram(folder + "/" + name)) return folder + "/" + name;
    }
  }
  return {};
}

Result<> fillCache(const std::filesystem::path& prefix, const Pins& pins,
                   const std::string& installer) {
  std::error_code ignored;
  std::filesystem::create_directories(prefix.parent_path(), ignored);
  const std::string lockFile = prefix.string() + ".lock";
  const Descriptor lock(open(lockFile.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  if (lock.get() < 0 || flock(lock.get(), LOCK_EX) != 0) {
    return Error{
        fmt::format("cannot lock {}: {}", lockFile, std::generic_category().message(errno))};
  }
  if (std::filesystem::exists(prefix / ".complete", ignored)) return {};

  fmt::print(stderr, "Installing {} into {}\n", pins.packages, prefix.string());
  std::filesystem::remove_all(prefix, ignored);
  net::Command command{
      .program = installer,
      .args = {"create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"},
      .timeout = std::chrono::minutes(30),
      .interactive = true};
  std::istringstream packages(pins.packages);
  for (std::string package; packages >> package;) command.args.push_back(package);
  const auto output = net::runProcess(command);
  if (!output) return output.error();
  if (output->exitCode != 0) {
    return Error{fmt::format("{} could not install {}", installer, pins.packages)};
  }
  return net::writeFile(prefix / ".complete", "");
}

}  // namespace

Result<std::filesystem::path> findProgram(std::string_view name) {
  const std::filesystem::path assets = environment("KUBEBUILDER_ASSETS");
  if (!assets.empty() && isProgram(assets / name)) return std::filesystem::absolute(assets / name);

  const auto cache = userFolder("XDG_CACHE_HOME", ".cache");
  if (!cache) return cache.error();
  const Pins& pins = name == "prometheus" ? kPrometheusPins : kControlPlanePins;
  const std::filesystem::path prefix = *cache / pins.folder;
  if (std::error_code ignored; !std::filesystem::exists(prefix / ".complete", ignored)) {
    const std::string installer = findInstaller();
    if (installer.empty()) {
      return Error{fmt::format(
          "cannot find {}. Install micromamba, mamba or conda, and muster fetches {} from "
          "conda-forge; or set KUBEBUILDER_ASSETS to a folder that holds the program",
          name, pins.packages)};
    }
    if (auto filled = fillCache(prefix, pins, installer); !filled) return filled.error();
  }
  if (isProgram(prefix / "bin" / name)) return prefix / "bin" / name;
  return Error{fmt::format("{} lacks {}; delete that folder and try again", prefix.string(), name)};
}

}  // namespace muster::sandbox
