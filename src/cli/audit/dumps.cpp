#include "cli/audit/dumps.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <memory_resource>
#include <system_error>
#include <unordered_set>

#include "base/scan.h"
#include "survey/object_stream.h"

namespace muster::cli {
namespace {

class DumpFile {
 public:
  explicit DumpFile(const std::string& path)
      : file_(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"), std::fclose),
        failure_(file_ ? 0 : errno) {}

  Result<> read(const survey::ObjectSink& sink) {
    const Result<> parsed = file_ ? parse(sink) : Result<>();
    return failure_ == 0 ? parsed : Error{std::generic_category().message(failure_)};
  }

  // Absent for a pipe.
  std::optional<Time> written() const {
    struct stat status{};
    if (fstat(fileno(file_.get()), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return Time(std::chrono::seconds(status.st_mtim.tv_sec) +
                Duration(status.st_mtim.tv_nsec / 1000));
  }

 private:
  // By default few enough bytes to be in the CPU's cache still when they are parsed.
  std::string_view nextChunk(std::size_t most = std::size_t{64} << 10) {
    const std::size_t size = std::fread(buffer_.data(), 1, most, file_.get());
    if (std::ferror(file_.get()) != 0) failure_ = errno;
    return {buffer_.data(), size};
  }

  Result<> parse(const survey::ObjectSink& sink) {
    std::string_view first = nextChunk(buffer_.size());
    if (first.size() < buffer_.size()) return survey::readWhole(first, sink);
    if (first.starts_with("\xFF\xFE") || first.starts_with("\xFE\xFF"))
      return parseUtf16(first, sink);
    takePrefix(first, "\xEF\xBB\xBF");
    const bool json = first.find_first_not_of(" \t\r\n") == first.find_first_of("{[");
    const survey::Chunks chunks = [&] {
      return first.empty() ? nextChunk() : std::exchange(first, {});
    };
    return json ? survey::streamJson(chunks, sink) : survey::streamYaml(chunks, sink);
  }

  // As PowerShell saves it.
  Result<> parseUtf16(std::string_view chunk, const survey::ObjectSink& sink) {
    std::string text;
    for (; !chunk.empty(); chunk = nextChunk()) {
      text += chunk;
      if (text.size() > survey::kLargestWhole) {
        return Error{fmt::format("it is UTF-16 and over {} MiB; save it as UTF-8",
                                 survey::kLargestWhole >> 20)};
      }
    }
    return survey::readWhole(text, sink);
  }

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int failure_;
  std::string buffer_ = std::string(std::size_t{1} << 20, '\0');
};

class DumpReader {
 public:
  DumpReader(const std::string& ns, const gpu::Accelerators& accelerators)
      : ns_(ns), accelerators_(accelerators) {
    survey_.evidence.now = survey::wallClock();
  }

  Result<> read(const std::string& path) {
    survey::Progress progress("objects of " + path);
    bool any = false;
    const auto object = [&](Json& json) {
      any = true;
      progress.countOne();
      add(json);
    };
    const auto listEnded = [&](const Json& head, std::size_t count) {
      any = true;
      endList(path, head, count);
    };
    DumpFile file(path);
    if (auto parsed = file.read({object, listEnded, insight::Evidence::ignores}); !parsed)
      return parsed;
    if (!any) return Error{"it is empty; did the command that wrote it fail?"};
    inList_.clear();
    if (const auto time = file.written())
      survey_.evidence.now = std::min(survey_.evidence.now, *time);
    return {};
  }

  Result<survey::Survey> finish() && {
    insight::Evidence& evidence = survey_.evidence;
    if (!evidence.has(api::kWorkloads) && !emptyList_) {
      return Error{
          "the files hold no Workloads; save them with `kubectl get workloads -A -o json`"};
    }
    settlePodNamespaces();
    for (const insight::GroupKind& kind : partial_) evidence.complete.erase(kind);
    if (!evidence.has(api::kPods)) {
      survey_.warnings.emplace_back(
          "the files hold no whole list of pods, so admitted Workloads get no verdict; add the "
          "output of `kubectl get pods -A -o json`");
    }
    if (partial_.contains(insight::GroupKind::of(api::kWorkloads))) {
      return Error{"the list of Workloads is only one page; save it with `kubectl get`"};
    }
    return std::move(survey_);
  }

 private:
  void add(Json& object) {
    auto kind =
        insight::GroupKind::of(asText(at(object, "apiVersion")), asText(at(object, "kind")));
    const std::string_view ns = asText(at(object, "metadata", "namespace"));
    if (kind.kind == api::kPods.kind) podNamespaces_.insert(std::string(ns));
    if (kind.kind == api::kWorkloads.kind) workloadNamespaces_.insert(std::string(ns));
    if (inList_.insert(kind).second) survey_.evidence.complete.insert(std::move(kind));
    if (!ns_.empty() && !ns.empty() && ns != ns_) return;
    // Files can overlap.
    const std::string_view uid = asText(at(object, "metadata", "uid"));
    if (!uid.empty() && !seen_.emplace(uid).second) return;
    survey_.evidence.add(object, accelerators_);
  }

  void endList(const std::string& path, const Json& head, std::size_t count) {
    emptyList_ = emptyList_ || count == 0;
    if (asText(at(head, "kind")) == "PodList") {
      survey_.evidence.complete.insert(insight::GroupKind::of(api::kPods));
    }
    if (!asText(at(head, "metadata", "continue")).empty()) {
      survey_.warnings.push_back(
          path + " holds only one page of a list, so nothing is taken to be absent from it");
      partial_.merge(inList_);
    }
    inList_.clear();
  }

  // A dump does not say what it was asked for. Without -A it has the pods of one namespace, and
  // the Workloads of all others would look abandoned.
  void settlePodNamespaces() {
    insight::Evidence& evidence = survey_.evidence;
    if (emptyList_ && podNamespaces_.empty() && workloadNamespaces_.size() <= 1) {
      const bool guessed = evidence.complete.insert(insight::GroupKind::of(api::kPods)).second;
      if (guessed && !workloadNamespaces_.empty()) {
        survey_.warnings.emplace_back(
            "an empty list does not name its kind, and is taken for the list of pods; if it is "
            "not, add the output of `kubectl get pods -o json`");
      }
    }
    if (podNamespaces_.size() != 1 || std::ranges::includes(podNamespaces_, workloadNamespaces_))
      return;
    evidence.podNamespaces = podNamespaces_;
    if (evidence.hasPodsOf(ns_)) return;
    survey_.warnings.push_back(
        fmt::format("the files hold pods of the namespace {} alone, so admitted Workloads of "
                    "others get no verdict",
                    *podNamespaces_.begin()));
  }

  const std::string& ns_;
  const gpu::Accelerators& accelerators_;
  survey::Survey survey_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_set<std::pmr::string> seen_{&arena_};
  std::set<std::string> podNamespaces_;
  std::set<std::string> workloadNamespaces_;
  std::set<insight::GroupKind> inList_;
  std::set<insight::GroupKind> partial_;
  // kubectl does not say what an empty list is a list of.
  bool emptyList_ = false;
};

}  // namespace

Result<survey::Survey> readDumps(const std::vector<std::string>& paths, const std::string& ns,
                                 const gpu::Accelerators& accelerators) {
  DumpReader reader(ns, accelerators);
  for (const std::string& path : paths) {
    if (const auto read = reader.read(path); !read) {
      return Error{fmt::format("cannot read {}: {}", path, read.error().message)};
    }
  }
  return std::move(reader).finish();
}

}  // namespace muster::cli
