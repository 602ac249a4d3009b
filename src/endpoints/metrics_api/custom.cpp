#include <algorithm>
#include <map>

#include "endpoints/metrics_api/backend.h"
#include "rules/queries.h"

// custom.metrics.k8s.io
namespace muster::endpoints::hpa {
namespace {

// One request, from its kind to its answer. The calls that it waits for keep it alive.
class CustomRequest : public std::enable_shared_from_this<CustomRequest> {
 public:
  CustomRequest(Backend& backend, Request request, net::Respond respond)
      : backend_(backend), request_(std::move(request)), respond_(std::move(respond)) {}

  void start() {
    // A known metric never waits for a listing, and without rules a listing has nothing to add.
    if (findSource() || backend_.ruleSet.custom.empty() ||
        (isGpuKind() && backend_.catalog.hasGpuMetric(request_.metric))) {
      return selectObjects();
    }
    backend_.catalog.refresh(kRequestThrift, [self = shared_from_this()] {
      self->findSource();
      self->selectObjects();
    });
  }

 private:
  bool findSource() {
    const std::size_t dot = request_.resource.find('.');
    const api::Resource* kind =
        rules::findKind(backend_.catalog.kinds(),
                        {dot == std::string::npos ? "" : request_.resource.substr(dot + 1),
                         request_.resource.substr(0, dot)});
    if (kind == nullptr || kind->namespaced == request_.ns.empty()) return false;
    kind_ = *kind;
    if (const rules::Source* source = backend_.catalog.custom(kind_, request_.metric))
      source_ = *source;
    return source_.rule != nullptr;
  }

  bool isGpuKind() const { return std::ranges::count(gpuKinds(), kind_) > 0; }

  void selectObjects() {
    if (source_.rule == nullptr && !(isGpuKind() && gpu::isGpuMetric(request_.metric))) {
      return respond_(unlisted(backend_, request_));
    }
    backend_.objects.select(
        kind_, request_, [self = shared_from_this()](Result<Objects::Names> names) {
          if (!names) return self->respond_(fetchFailed(names.error()));
          if (names->empty())
            return self->respond_(metricNotFound(self->request_, "none is selected"));
          self->names_ = *std::move(names);
          if (self->source_.rule != nullptr) return self->askByRule();
          self->askForGpus();
        });
  }

  void askByRule() {
    auto queries = rules::queriesFor(source_.rule->metricsQuery,
                                     {source_, request_.ns, names_, request_.series});
    if (!queries) return respond_(metricNotFound(request_, queries.error().message));
    backend_.fetch(*std::move(queries), respond_,
                   [self = shared_from_this()](const Backend::Samples& samples) {
                     std::map<std::string_view, double> byName;
                     for (const promql::Sample& each : samples) {
                       byName[lookup(each.labels, self->source_.label)] = each.value;
                     }
                     Values values;
                     for (const std::string& name : self->names_) {
                       if (byName.contains(name)) values.emplace_back(name, byName.at(name));
                     }
                     self->finish(values);
                   });
  }

  void askForGpus() {
    gpu::Question question{.metric = request_.metric,
                           .ns = request_.ns,
                           .matchers = *promql::matchersOf(request_.series)};
    if (kind_ == api::kNamespaces && names_.size() == 1) question.ns = names_.front();
    if (kind_ == api::kPods) question.pods = names_;
    if (kind_ == api::kJobs || kind_ == kServiceKind) {
      for (const std::string& name : names_) {
        for (std::string& pod : backend_.objects.podsOf(kind_, {request_.ns, name})) {
          holders_.emplace(pod, name);
          question.pods.push_back(std::move(pod));
        }
      }
      if (question.pods.empty()) return finish({});
    }
    backend_.fetchGpus(std::move(question), respond_,
                       [self = shared_from_this()](const std::vector<gpu::Reading>& readings) {
                         self->combineGpus(readings);
                       });
  }

  // The names of the objects to which a reading counts.
  Objects::Names ownersOf(const gpu::Reading& reading) const {
    if (kind_ == api::kNodes) {
      const std::string node = backend_.objects.nodeOfAgent(reading.device.host);
      return Objects::Names(1, node.empty() ? reading.device.host : node);
    }
    if (kind_ == api::kNamespaces) return Objects::Names(1, reading.pod.ns);
    if (reading.pod.ns != request_.ns) return {};
    if (kind_ == api::kPods) return Objects::Names(1, reading.pod.name);
    Objects::Names owners;
    const auto [first, last] = holders_.equal_range(reading.pod.name);
    for (auto each = first; each != last; ++each) owners.push_back(each->second);
    return owners;
  }

  void combineGpus(const std::vector<gpu::Reading>& readings) {
    if (readings.empty() && !backend_.catalog.hasGpuMetric(request_.metric)) {
      return respond_(metricNotFound(request_));
    }
    std::map<std::string, std::vector<gpu::Reading>> byOwner;
    for (const gpu::Reading& reading : readings) {
      for (const std::string& owner : ownersOf(reading)) byOwner[owner].push_back(reading);
    }
    Values values;
    for (const std::string& name : names_) {
      if (const auto value = gpu::combine(request_.metric, byOwner[name]))
        values.emplace_back(name, *value);
    }
    finish(values);
  }

  void finish(const Values& values) {
    respond_(customAnswer(request_, kind_, values, backend_.loop.now()));
  }

  Backend& backend_;
  Request request_;
  net::Respond respond_;
  api::Resource kind_;
  // Without a rule, it is a GPU metric.
  rules::Source source_;
  Objects::Names names_;
  // The Jobs or Services of each pod.
  std::multimap<std::string, std::string> holders_;
};

}  // namespace

void answerCustom(Backend& backend, const Request& request, const net::Respond& respond) {
  std::make_shared<CustomRequest>(backend, request, respond)->start();
}

}  // namespace muster::endpoints::hpa
