#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/api_server.h"
#include "tests/simulation/server/object.h"

namespace muster::simulation {

// A Status that refuses a request.
kube::Reply refusal(int code, std::string_view reason, std::string_view message);

// kube-apiserver and etcd, in memory. It answers at once; a Connection adds time and faults.
class ModelServer {
 public:
  // May change `object`. `old` is null on a create.
  using Webhook = std::function<Result<>(Json& object, const Json* old, const std::string& user)>;

  explicit ModelServer(net::Scheduler& clock) : clock_(clock) {}

  // Throws std::logic_error for a request that it does not model.
  kube::Reply handle(const kube::Request& request, const std::string& user);
  void setWebhook(const api::Resource& resource, Webhook webhook);

  // The same operations for the simulated world. Each says whether it was accepted.
  bool create(const api::Resource& resource, Json object, const std::string& user);
  bool edit(const Object& object, const std::string& user,
            const std::function<void(Json&)>& change);
  bool editStatus(const Object& object, const std::string& user,
                  const std::function<void(Json&)>& change);
  bool remove(const Object& object, const std::string& user,
              std::string_view propagation = "Background", std::optional<int> grace = {});

  ObjectPtr find(const api::Resource& resource, const Key& key) const;
  ObjectPtr find(const Uid& uid) const;
  std::vector<ObjectPtr> all(const api::Resource& resource) const;
  std::vector<ObjectPtr> dependentsOf(const Uid& owner) const;

  Revision revision() const { return history_.size(); }
  // The change that made a revision, from 1.
  const Change& changeAt(Revision revision) const { return history_[revision - 1]; }
  // Listeners must not write.
  void onChange(std::function<void(const Change&)> listener);
  // Makes all earlier revisions too old for watches and continued lists.
  void compact();
  Revision oldestRevision() const { return compacted_; }

 private:
  struct Write {
    ObjectPtr old;
    Json object;
    std::string user;
    bool statusOnly = false;
    // Set by an apply, which has worked out the owners already.
    std::optional<Ownership> statusOwners;
  };
  struct Page {
    Revision revision = 0;
    std::vector<ObjectPtr> rest;
  };

  kube::Reply list(const kube::Request& request);
  kube::Reply insert(const api::Resource& resource, Json object, const std::string& user);
  kube::Reply modify(const kube::Request& request, ObjectPtr old, Json body,
                     const std::string& user);
  kube::Reply replace(Write write);
  kube::Reply erase(const ObjectPtr& old, const Json& options, const std::string& user);
  Result<> callWebhook(const api::Resource& resource, Json& object, const Json* old,
                       const std::string& user) const;
  ObjectPtr commit(const ObjectPtr& before, Object next, const std::string& user, bool removed);
  ObjectPtr commitRemoval(const ObjectPtr& object, const std::string& user);

  net::Scheduler& clock_;
  std::map<std::string, std::map<Key, ObjectPtr>> objects_;
  std::map<Uid, ObjectPtr> byUid_;
  std::map<std::string, Webhook> webhooks_;
  std::vector<Change> history_;
  std::vector<std::function<void(const Change&)>> listeners_;
  // Continue tokens are indexes into this.
  std::vector<Page> pages_;
  Revision compacted_ = 0;
};

}  // namespace muster::simulation
