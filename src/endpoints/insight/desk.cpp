#include "endpoints/insight/desk.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>
#include <unordered_set>

#include "controllers/cluster.h"
#include "controllers/insight/chronicle.h"
#include "endpoints/router.h"
#include "net/log.h"

namespace muster::endpoints {
namespace {

constexpr int kMostQuestionsUnderWay = 64;
// Both how long the state thread rests after a turn, and how long an outlook serves.
constexpr int kTimesItsCost = 10;
constexpr Duration kLongestPreparation = std::chrono::milliseconds(5);
constexpr Duration kLongestOutlookLife = std::chrono::seconds(10);
constexpr Duration kLongestForecast = std::chrono::seconds(3);
// By then the server has given up on the request.
constexpr Duration kLongestWaitForDesk = std::chrono::seconds(32);

net::ServerResponse comeBackLater(int code, std::string_view reason, std::string_view message) {
  net::ServerResponse response = failure(code, reason, message);
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

// Where threads share too little CPU, admissions and webhooks go first. Failure does no harm.
void yieldToOtherThreads() {
  constexpr int kNicerBy = 5;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNicerBy);
}

// A fault in answering a question must not end the control plane.
void orReportFault(const net::Respond& respond, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    log::error("cannot answer a question to insight.muster.dev: {}", error.what());
    respond(failure(500, "InternalError", "muster failed at this question: see its log"));
  }
}

}  // namespace

class Desk::Impl {
 public:
  Impl(net::EventLoop& stateLoop, controllers::ControlPlane& plane, const api::Config& config)
      : stateLoop_(stateLoop), plane_(plane), config_(config), chronicle_(plane.cluster()) {
    controllers::Cluster& cluster = plane.cluster();
    cluster.workloads.onChange([this](const auto& before, const auto& after) {
      if (servesUntil_) changed_.insert((after ? after : before)->metadata.key);
    });
    const auto onEdit = [this](const auto& before, const auto& after) {
      if (before && after && before->metadata.generation == after->metadata.generation &&
          before->metadata.annotations == after->metadata.annotations) {
        return;
      }
      edited_ = true;
    };
    cluster.clusterQueues.onChange(onEdit);
    cluster.localQueues.onChange(onEdit);
    cluster.cohorts.onChange(onEdit);
    cluster.flavors.onChange(onEdit);
    cluster.namespaces.onChange(onEdit);
  }

  void ask(Prepare prepare, net::Respond respond) {
    if (++underWay_ > kMostQuestionsUnderWay) {
      --underWay_;
      return respond(comeBackLater(429, "TooManyRequests", "too many questions are under way"));
    }
    stateLoop_.post([this, prepare = std::move(prepare), respond = std::move(respond)] {
      waiting_.push_back({prepare, respond, stateLoop_.monotonic()});
      takeTurn();
    });
  }

  void stop() {
    if (!loop_) return;
    stopping_ = true;
    loop_->stop();
    thread_.join();
    loop_.reset();
    waiting_.clear();
  }

 private:
  struct Question {
    Prepare prepare;
    net::Respond respond;
    Instant askedAt;
    Task task;
  };

  struct Batch {
    std::vector<Question> questions;
    std::optional<insight::explain::Picture> picture;
  };

  void takeTurn() {
    if (busy_ || waiting_.empty()) return;
    const Instant began = stateLoop_.monotonic();
    if (began < restUntil_) return resumeAfter(restUntil_ - began);
    const auto batch = std::make_shared<Batch>(Batch{prepareSome(began + kLongestPreparation)});
    const bool outdated = !servesUntil_ || began >= *servesUntil_ || edited_;
    if (std::ranges::any_of(batch->questions, [&](const Question& question) {
          return outdated || changed_.contains(question.task.about);
        })) {
      batch->picture.emplace(takePicture(plane_, config_, chronicle_, stateLoop_.now()));
      changed_.clear();
      edited_ = false;
      servesUntil_ = began;
    }
    // A standby has no admissions to make room for.
    if (plane_.leading()) restUntil_ = began + (stateLoop_.monotonic() - began) * kTimesItsCost;
    if (batch->questions.empty()) return resumeAfter(Duration(0));
    busy_ = true;
    expiry_ = {};
    loop_->post([this, batch, began, renews = batch->picture.has_value()] {
      answer(*batch);
      stateLoop_.post([this, began, renews] { noteDone(began, renews); });
    });
  }

  void resumeAfter(Duration pause) {
    rest_ = stateLoop_.after(pause, [this] { takeTurn(); });
  }

  // Returns those that need an outlook.
  std::vector<Question> prepareSome(Instant until) {
    std::vector<Question> prepared;
    do {
      Question question = std::move(waiting_.front());
      waiting_.pop_front();
      if (plane_.synced()) {
        orReportFault(question.respond,
                      [&] { question.task = question.prepare(chronicle_, stateLoop_.now()); });
      } else {
        question.respond(comeBackLater(503, "ServiceUnavailable", "muster is still listing"));
      }
      if (question.task.work) {
        prepared.push_back(std::move(question));
      } else {
        --underWay_;
      }
    } while (!waiting_.empty() && stateLoop_.monotonic() < until);
    return prepared;
  }

  void noteDone(Instant began, bool renewed) {
    busy_ = false;
    const Instant now = stateLoop_.monotonic();
    if (renewed)
      servesUntil_ = began + std::min((now - began) * kTimesItsCost, kLongestOutlookLife);
    expiry_ = stateLoop_.after(std::max(*servesUntil_ - now, Duration(0)), [this] {
      servesUntil_.reset();
      changed_ = {};
      loop_->post([this] { outlook_.reset(); });
    });
    takeTurn();
  }

  // The only member that runs on the desk's thread.
  void answer(Batch& batch) {
    // Freeing it can wait until the answers are out.
    const auto former = batch.picture ? std::exchange(outlook_, std::nullopt) : std::nullopt;
    for (const Question& question : batch.questions) {
      const Instant began = loop_->monotonic();
      forecastUntil_ = began + kLongestForecast;
      orReportFault(question.respond, [&] {
        if (batch.picture) {
          outlook_.emplace(*std::exchange(batch.picture, std::nullopt),
                           [this] { return stopping_ || loop_->monotonic() > forecastUntil_; });
        }
        if (stopping_ || began >= question.askedAt + kLongestWaitForDesk) return;
        question.task.work(outlook_.value());
      });
      --underWay_;
    }
  }

  net::EventLoop& stateLoop_;
  controllers::ControlPlane& plane_;
  const api::Config& config_;
  std::atomic<int> underWay_ = 0;
  std::atomic<bool> stopping_ = false;

  // The state thread's.
  controllers::Chronicle chronicle_;
  std::deque<Question> waiting_;
  bool busy_ = false;
  Instant restUntil_;
  // Absent while there is no outlook. The next two are what has happened since its picture.
  std::optional<Instant> servesUntil_;
  std::unordered_set<Key> changed_;
  bool edited_ = false;
  net::Handle rest_;
  net::Handle expiry_;

  // The desk's thread's.
  std::optional<insight::explain::Outlook> outlook_;
  Instant forecastUntil_;

  std::unique_ptr<net::EventLoop> loop_ = std::make_unique<net::EventLoop>();
  std::thread thread_{[this] {
    yieldToOtherThreads();
    loop_->run();
  }};
};

Desk::Desk(net::EventLoop& stateLoop, controllers::ControlPlane& plane, const api::Config& config)
    : impl_(std::make_unique<Impl>(stateLoop, plane, config)) {}

Desk::~Desk() {
  stop();
}

void Desk::ask(Prepare prepare, net::Respond respond) {
  impl_->ask(std::move(prepare), std::move(respond));
}

void Desk::stop() {
  impl_->stop();
}

}  // namespace muster::endpoints
