#include "controllers/autoscaler/autoscaler.h"

#include <algorithm>

#include "controllers/autoscaler/evictor.h"
#include "controllers/autoscaler/figures.h"
#include "controllers/autoscaler/pacer.h"
#include "controllers/autoscaler/placeholder_creator.h"
#include "controllers/autoscaler/sources.h"
#include "controllers/pause.h"
#include "net/log.h"

namespace muster::controllers {
namespace {

namespace autoscale = capacity::autoscale;

// Events expire after an hour.
constexpr Duration kNoticeInterval = std::chrono::minutes(30);
// Caches do not say when they recover, and wall time can jump.
constexpr Duration kUnhealthyPause = std::chrono::seconds(1);
constexpr Duration kLongestSleep = std::chrono::minutes(1);

// The means to write to a second cluster.
struct OtherCluster {
  OtherCluster(Context& own, kube::ApiServer& api)
      : server(api),
        writer(own.scheduler, server),
        reader(server),
        events(own.scheduler, writer, "muster"),
        context{own.scheduler, own.config, own.cluster, own.engine,
                writer,        reader,     events,      own.wake} {}

  kube::ApiServer& server;
  kube::Writer writer;
  Reader reader;
  kube::EventRecorder events;
  Context context;
};

}  // namespace

class Autoscaler::Impl {
 public:
  Impl(Context& context, kube::ApiServer& server, kube::ApiServer* clusterApi)
      : other(clusterApi == nullptr ? nullptr
                                    : std::make_unique<OtherCluster>(context, *clusterApi)),
        context_(context),
        mode_(context.config.settings.autoscaler.mode),
        pacer_(context.scheduler, [this] { step(); }),
        sources_(
            {context, server},
            other ? autoscaler::Site{other->context, other->server}
                  : autoscaler::Site{context, server},
            [this] { pacer_.within({}); }, [this] { pacer_.within(slack_); }),
        evictor_(context, [this] { pacer_.within({}); }),
        creator_(
            context, [this](const Json& pod) { sources_.observePod(pod); },
            [this] { pacer_.within({}); }) {
    log::info("autoscaling in mode {}", mode_ == api::AutoscalerMode::Full     ? "Full"
                                        : mode_ == api::AutoscalerMode::Beside ? "Beside"
                                                                               : "NodesOnly");
    onPauseChange(context, [this] { isPaused(context_) ? standStill() : pacer_.within({}); });
  }

  AutoscalerFigures figures() const {
    AutoscalerFigures figures = figures_;
    figures.now = context_.scheduler.now();
    return figures;
  }

  std::unique_ptr<OtherCluster> other;
  bool draining = false;

 private:
  void step() {
    if (draining) return;
    const Instant began = context_.scheduler.monotonic();
    std::optional<autoscale::Snapshot> snapshot = sources_.snapshot();
    figures_.fresh = snapshot && snapshot->fresh;
    if (!snapshot) return pacer_.within(kUnhealthyPause);
    if (isPaused(context_)) return pacer_.within(kLongestSleep);
    snapshot->refusedPlaceholders = creator_.refusals();
    autoscale::Actions actions = autoscale::step(*snapshot, memory_);
    figures_.standing = std::move(actions.figures);
    figures_.stepTime += context_.scheduler.monotonic() - began;
    ++figures_.steps;
    // Names repeat, and taking back a pod's write takes back any other to that name.
    creator_.keepOnly(actions.creations);
    sources_.write(std::move(actions.writes),
                   [this](const std::string& kind, const api::Event& event) {
                     ++figures_.events[{kind, event.reason}];
                   });
    creator_.create(actions.creations);
    evictor_.want(actions.evictions);
    for (const std::string& node : actions.readPodsOf) readPodsOf(node);
    tell(actions.notices);
    if (std::exchange(mode_, actions.mode) != actions.mode &&
        actions.mode == api::AutoscalerMode::Full) {
      log::info("no Cluster Autoscaler holds its Lease any more, so muster works in mode Full");
    }
    slack_ = actions.slack;
    pacer_.within(snapshot->fresh ? kLongestSleep : kUnhealthyPause);
    if (actions.lookAgain) pacer_.within(*actions.lookAgain - context_.scheduler.now());
  }

  // Takes back what has not left. No node counts as unneeded for a time in which nobody looked.
  void standStill() {
    creator_.keepOnly({});
    sources_.write({}, [](const std::string&, const api::Event&) {});
    evictor_.want({});
    memory_.unneededSince.clear();
  }

  void readPodsOf(const std::string& node) {
    const kube::Request list{
        .verb = kube::Verb::List, .resource = api::kPods, .fieldSelector = "spec.nodeName=" + node};
    const auto done = [this, node, began = context_.scheduler.now()](const Result<Json>& pods) {
      if (!pods || pods->is_null()) return pacer_.within(kUnhealthyPause);
      for (const Json& pod : items(at(*pods, "items"))) sources_.observePod(pod);
      memory_.podsReadAt[node] = began;
      pacer_.within({});
    };
    context_.reader.read("pods of node " + node, list, done);
  }

  void tell(const std::vector<autoscale::Notice>& notices) {
    const Instant now = context_.scheduler.monotonic();
    const auto before = std::exchange(told_, {});
    for (const autoscale::Notice& notice : notices) {
      const api::ObjectMeta& object = *notice.subject.metadata;
      const std::pair key(object.uid, notice.event.message);
      const auto last = before.find(key);
      const bool recent = last != before.end() && now < last->second + kNoticeInterval;
      told_[key] = recent ? last->second : now;
      if (recent) continue;
      sources_.record(notice);
      if (!notice.event.warning) continue;
      log::warning("{} {}: {}", notice.subject.kind, object.key.text(), notice.event.message);
    }
  }

  Context& context_;
  api::AutoscalerMode mode_;
  Duration slack_{0};
  autoscale::Memory memory_;
  AutoscalerFigures figures_;
  std::map<std::pair<Uid, std::string>, Instant> told_;
  autoscaler::Pacer pacer_;
  autoscaler::Sources sources_;
  autoscaler::Evictor evictor_;
  autoscaler::PlaceholderCreator creator_;
};

Autoscaler::Autoscaler(Context& context, kube::ApiServer& server, kube::ApiServer* clusterApi)
    : impl_(std::make_unique<Impl>(context, server, clusterApi)) {}

Autoscaler::~Autoscaler() = default;

std::shared_ptr<const AutoscalerFigures> Autoscaler::figures() const {
  return std::make_shared<const AutoscalerFigures>(impl_->figures());
}

void Autoscaler::setWriteDeadline(Instant deadline) {
  if (impl_->other) impl_->other->writer.setDeadline(deadline);
}

void Autoscaler::drain(std::function<void()> done) {
  impl_->draining = true;
  impl_->other ? impl_->other->writer.drain(std::move(done)) : done();
}

}  // namespace muster::controllers
