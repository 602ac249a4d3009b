#pragma once

#include <functional>
#include <vector>

#include "install/install.h"
#include "install/mender.h"

namespace muster::install {

// The blocking steps that install and uninstall are made of. An error names the object.
class Installer {
 public:
  Installer(kube::Session& session, Progress progress)
      : session_(session), progress_(std::move(progress)) {}

  void report(std::string_view line) const { progress_(line); }

  // `action` completes "cannot". Null if the object is not found.
  Result<Json> send(const char* action, const kube::Request& request);
  // Null if there is none.
  Result<Json> get(const api::Resource& resource, const Key& key);
  // Empty if the cluster lacks the kind.
  Result<std::vector<Json>> list(const api::Resource& resource, std::string labelSelector = {},
                                 const std::string& ns = {});
  Result<> apply(const Manifest& manifest);
  // These two succeed if the object is gone.
  Result<> patch(const api::Resource& resource, const Key& key, const Json& body);
  Result<> remove(const api::Resource& resource, const Key& key);
  // A conditional write of the edit, repeated after a conflict. Null if the object is gone.
  Result<Json> edit(const api::Resource& resource, const Key& key, const Mender::Edit& change);
  // `awaited` completes "waiting for".
  Result<> waitFor(const std::string& awaited, const std::function<Result<bool>()>& done);

  // Removes all that bears muster's label and is not in `kept`.
  Result<> removeInstalled(const std::vector<api::Resource>& resources,
                           const std::vector<Manifest>& kept = {});

 private:
  kube::Session& session_;
  Progress progress_;
};

// The kinds through which the API server calls muster, and those that make it run.
std::vector<api::Resource> callerResources();
std::vector<api::Resource> runnerResources();

}  // namespace muster::install
