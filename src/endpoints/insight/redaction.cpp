#include "endpoints/insight/redaction.h"

namespace muster::endpoints {
namespace {

// It asks about all namespaces at once first, and then about one after the other, so that no caller
// takes many reviews at a time.
struct Redaction : std::enable_shared_from_this<Redaction> {
  void askAbout(const std::string& ns) {
    const api::Resource& kind = api::kWorkloads;
    reports->mayAlso(caller,
                     {.group = kind.group,
                      .version = kind.version,
                      .resource = kind.plural,
                      .key = {ns, ""},
                      .verb = "list"},
                     [self = shared_from_this(), ns](bool allowed) { self->note(ns, allowed); });
  }

  void note(const std::string& ns, bool allowed) {
    if (allowed && ns.empty()) readable.swap(unasked);
    if (allowed && !ns.empty()) readable.insert(ns);
    unasked.empty() ? finish() : askAbout(unasked.extract(unasked.begin()).value());
  }

  void finish() const {
    JsonArray list;
    for (const auto& each : explanations) list.push_back(toJson(each, readable));
    done(std::move(list));
  }

  SharedRequest caller;
  Reports* reports = nullptr;
  std::vector<insight::explain::Explanation> explanations;
  std::function<void(JsonArray)> done;
  insight::explain::Namespaces unasked;
  insight::explain::Namespaces readable;
};

}  // namespace

void redactFor(const SharedRequest& caller, Reports& reports,
               std::vector<insight::explain::Explanation> explanations,
               std::function<void(JsonArray)> done) {
  const auto redaction = std::make_shared<Redaction>();
  for (const auto& each : explanations) redaction->unasked.merge(namespacesNamedIn(each));
  redaction->caller = caller;
  redaction->reports = &reports;
  redaction->explanations = std::move(explanations);
  redaction->done = std::move(done);
  redaction->unasked.empty() ? redaction->finish() : redaction->askAbout("");
}

}  // namespace muster::endpoints
