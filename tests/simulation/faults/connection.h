#pragma once

#include "tests/simulation/faults/watches.h"

namespace muster::simulation {

// One request, from the moment that it leaves.
struct Call {
  kube::Request request;
  // Its sender has been told that it changed nothing.
  bool refused = false;
  // Empty once it was answered or cancelled.
  std::function<void(kube::Reply)> done;
};

using CallPtr = std::shared_ptr<Call>;

// What a test does to the traffic of a process, so that the process seems to have a bug.
struct Tampering {
  std::function<void(kube::Request&)> request;
  // Every object that arrives, in a reply, a list or a watch event.
  std::function<void(Json&)> object;
  std::function<void(const kube::Request&, kube::Reply&)> reply;
};

// One process's way to the model server, through the weather. Requests that have left go on after
// the process dies.
class Connection final : public kube::ApiServer {
 public:
  struct Hooks {
    std::function<void(const CallPtr&)> sent;
    std::function<void()> crash;
    Tampering tampering;
  };

  Connection(Timeline& timeline, ModelServer& server, Process& process, const Weather& weather,
             Hooks hooks = {});

  net::Handle send(kube::Request request, std::function<void(kube::Reply)> done) override;
  net::Handle watch(kube::Request request, std::function<void(std::string_view)> onEvent,
                    std::function<void(kube::Reply)> ended) override;

  const std::string& user() const { return process_.name(); }
  Watches& watches() { return watches_; }
  const Watches& watches() const { return watches_; }
  // A silent watch, or a request that gets no answer, is a fault until the process gives it up.
  bool waitsInVain() const;

 private:
  bool strikes(double probability, const Call& call, std::string_view fault);
  Duration latency(const Call& call);
  void travel(const CallPtr& call);
  void arrive(const CallPtr& call);
  kube::Reply perform(const Call& call);
  void answer(const CallPtr& call, Duration delay, kube::Reply reply);
  void answerInDoubt(const CallPtr& call);
  std::string tampered(std::string_view text) const;

  Timeline& timeline_;
  ModelServer& server_;
  Process& process_;
  const Weather& weather_;
  Hooks hooks_;
  Watches watches_;
  std::vector<CallPtr> unanswered_;
};

inline bool isWrite(const kube::Request& request) {
  return request.verb != kube::Verb::Get && request.verb != kube::Verb::List;
}

// Such as "apply workloads/status team-0/job-1".
std::string describe(const kube::Request& request);

}  // namespace muster::simulation
