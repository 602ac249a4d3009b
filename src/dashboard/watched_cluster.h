#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "dashboard/picture.h"
#include "dashboard/source.h"

namespace muster::dashboard {

// Watches what the dashboard shows, of all namespaces or of one, whoever runs the queues. It asks
// the cluster which kinds it has, and adds the kinds of owner that the audit comes to need.
class WatchedCluster {
 public:
  using Get = std::function<net::Handle(const std::string& path, std::function<void(kube::Reply)>)>;

  WatchedCluster(net::Scheduler& scheduler, kube::ApiServer& server, Get get, std::string ns,
                 const gpu::Accelerators& accelerators);

  // Whether any object has changed since the last picture.
  bool changed() const { return changed_; }
  Picture picture();

  Standing standingOf(const api::Resource& kind) const;
  // {PLURAL: {"standing": …, "message": …}}. A kind of owner is PLURAL.GROUP.
  Json standings() const;
  // The first of `versions` in which the cluster serves a group, or null.
  const char* servedVersion(const std::string& group,
                            std::initializer_list<const char*> versions) const;

 private:
  void discover();
  void watchKnownKinds();
  void watchMissingKinds(const insight::Evidence& evidence);
  void watchOwners(const insight::GroupKind& kind, const std::string& apiVersion);
  template <class Read>
  void watch(api::Resource resource, const std::string& ns, Read read);
  template <class T, class Visit>
  void forEach(const insight::GroupKind& kind, Visit visit) const;

  net::Scheduler& scheduler_;
  kube::ApiServer& server_;
  Get get_;
  std::string ns_;
  const gpu::Accelerators& accelerators_;

  // Each as GROUP/VERSION. Empty until the cluster has answered.
  std::set<std::string> served_;
  std::string discoveryFailure_;
  bool changed_ = true;
  std::map<insight::GroupKind, std::unique_ptr<Source>> sources_;
  std::set<insight::GroupKind> ownerKinds_;
  std::map<insight::GroupKind, net::Handle> lookups_;
  net::Handle discovery_;
};

}  // namespace muster::dashboard
