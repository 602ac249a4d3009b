#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sandbox/process.h"

namespace muster::sandbox {

// The private folder that holds all of one sandbox.
class Folder {
 public:
  using Path = std::filesystem::path;

  // Takes `dir`, else `name`, else MUSTER_SANDBOX (a name, or a path with a slash), else "default".
  static Result<Folder> locate(std::string name, std::string dir);
  explicit Folder(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }
  Path kubeconfig() const { return root_ / "kubeconfig"; }
  Path config() const { return root_ / "config.yaml"; }
  Path logs() const { return root_ / "logs"; }
  Path log(std::string_view component) const { return (logs() / component).concat(".log"); }
  Path state(std::string_view name) const { return root_ / "state" / name; }
  Path bin() const { return state("bin"); }
  // The supervisor runs a component while this file exists.
  Path wanted(std::string_view component) const { return state("wanted") / component; }

  bool holdsSandbox() const;
  // Empties the folder for a new sandbox, and locks it for as long as the descriptor or a copy of
  // it is open. Refuses a folder that has only other things in it.
  Result<Descriptor> claim() const;
  // Leaves alone whatever a person put there.
  void remove() const;

 private:
  void clear() const;

  Path root_;
};

// An XDG base folder's part for muster: `variable`, else `fallback` under the home folder.
Result<std::filesystem::path> userFolder(const char* variable, std::string_view fallback);
std::string environment(const char* variable);

}  // namespace muster::sandbox
