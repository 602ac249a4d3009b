#include <fmt/format.h>

#include <algorithm>

#include "base/yaml.h"
#include "cli/explain/explain.h"
#include "cli/output.h"
#include "kube/insight_client.h"
#include "net/file.h"

namespace muster::cli {
namespace {

struct ExplainArguments {
  kube::AccessOptions access;
  std::string ns;
  std::vector<std::string> words;
  std::string file;
  std::string output = "table";
};

// As kubectl takes it: KIND/NAME, or KIND NAME. A name alone may be of any kind.
Result<std::string> subjectIn(const std::vector<std::string>& words) {
  const std::string subject = fmt::to_string(fmt::join(words, "/"));
  if (subject.empty()) return Error{"name a job as KIND/NAME, or give its manifest with -f"};
  if (std::ranges::count(subject, '/') > 1 || subject.starts_with('/') || subject.ends_with('/')) {
    return Error{fmt::format("\"{}\" is not one KIND/NAME, such as job/train",
                             printable(fmt::to_string(fmt::join(words, " "))))};
  }
  return subject;
}

void warnOfPreview(std::string_view warning) {
  fmt::print(stderr, "warning: {}\n", printable(std::string(warning)));
}

// What is plainly no job, such as a Secret, is not sent.
Result<JsonArray> readManifests(const std::string& file) {
  const auto text = net::readFile(file == "-" ? "/dev/stdin" : file);
  if (!text) return text.error();
  const auto documents = parseYaml(*text);
  if (!documents) return Error{fmt::format("{}: {}", file, documents.error().message)};
  JsonArray manifests;
  for (const YamlDocument& document : *documents) {
    const bool isList = at(document.value, "items").is_array();
    for (const Json& each :
         isList ? items(at(document.value, "items")) : JsonArray(1, document.value)) {
      const std::string_view kind = asText(at(each, "kind"));
      const std::string_view version = asText(at(each, "apiVersion"));
      if (kind.empty() || version.empty()) {
        const auto line = document.lines.find("");
        return Error{fmt::format("{}: the document at line {} lacks an apiVersion or a kind", file,
                                 line != document.lines.end() ? line->second : 1)};
      }
      if (version != "v1" || kind == api::kPods.kind) manifests.push_back(each);
    }
  }
  if (manifests.empty()) return Error{file + " holds no job"};
  return manifests;
}

// The one that the manifests name, if -n names no other, and else the context's.
Result<std::string> namespaceOfManifests(const JsonArray& manifests, std::string chosen,
                                         const std::string& otherwise) {
  for (const Json& manifest : manifests) {
    const std::string_view own = asText(at(manifest, "metadata", "namespace"));
    if (chosen.empty()) chosen = own;
    if (own.empty() || own == chosen) continue;
    return Error{fmt::format("{} {} is of namespace {}, and this preview is for {}",
                             asText(at(manifest, "kind")), asText(at(manifest, "metadata", "name")),
                             own, chosen)};
  }
  return chosen.empty() ? otherwise : chosen;
}

void printExplanations(const JsonArray& all, const std::string& output) {
  if (output == "json" || output == "yaml") {
    Json list = JsonObject{{"apiVersion", "v1"}, {"kind", "List"}};
    ensure(list, "items") = all;
    return fmt::print("{}", formatDocument(all.size() == 1 ? all.front() : list, output));
  }
  for (const Json& each : all) {
    fmt::print("{}{}", &each == all.begin() ? "" : "\n", formatExplanation(each));
  }
}

Outcome previewCommand(const ExplainArguments& arguments) {
  auto manifests = readManifests(arguments.file);
  if (!manifests) return badInput(manifests.error());
  auto access = kube::loadClusterAccess(arguments.access);
  if (!access) return badInput(access.error());
  const auto ns = namespaceOfManifests(*manifests, arguments.ns, access->ns);
  if (!ns) return badInput({printable(ns.error().message)});
  Json list = JsonObject{{"apiVersion", "v1"}, {"kind", "List"}};
  ensure(list, "items") = *std::move(manifests);
  const kube::Reply reply = kube::Session(*std::move(access))
                                .send({.verb = kube::Verb::Create,
                                       .resource = api::insight::kPreviews,
                                       .key = {*ns, ""},
                                       .body = serialize(list)});
  const auto preview =
      reply.ok() ? parseJson(reply.body) : Error{kube::describeInsightFailure(reply)};
  if (!preview) {
    const Error error{printable(preview.error().message)};
    return reply.code == 400 || reply.code == 413 ? badInput(error) : failed(error);
  }
  for (const Json& warning : items(at(*preview, "warnings"))) warnOfPreview(asText(warning));
  const JsonArray& explanations = items(at(*preview, "explanations"));
  if (explanations.empty()) return badInput({arguments.file + " holds no job that muster queues"});
  printExplanations(explanations, arguments.output);
  return {};
}

Outcome explainCommand(const ExplainArguments& arguments) {
  if (!arguments.file.empty()) {
    if (!arguments.words.empty()) return badInput({"give either KIND/NAME or -f, not both"});
    return previewCommand(arguments);
  }
  const auto subject = subjectIn(arguments.words);
  if (!subject) return badInput(subject.error());
  auto access = kube::loadClusterAccess(arguments.access);
  if (!access) return badInput(access.error());
  const std::string ns = arguments.ns.empty() ? access->ns : arguments.ns;
  kube::Session session(*std::move(access));
  const auto explanation = kube::fetchExplanation(session, ns, *subject);
  if (!explanation) return failed({printable(explanation.error().message)});
  printExplanations(JsonArray(1, *explanation), arguments.output);
  return {};
}

}  // namespace

void declareExplain(Command& root) {
  Command& command =
      root.command("explain", "Say why a job waits, what would change that, and when it starts");
  ExplainArguments& arguments = command.runs(explainCommand);
  addAccess(command, arguments.access);
  command.option("name", &arguments.words, "A job, pod or Workload, as NAME or KIND/NAME")
      .offers(Offer::Jobs);
  addNamespace(command, arguments.ns);
  command
      .option("-f,--filename", &arguments.file,
              "Answer for the jobs in this manifest, and submit nothing; - is stdin")
      .type("FILE");
  addOutput(command, arguments.output);
  command.example("Why it waits, or why it was evicted", "explain job/train");
  command.example("When it would start, and whom it would preempt", "explain -f train.yaml");
}

}  // namespace muster::cli
