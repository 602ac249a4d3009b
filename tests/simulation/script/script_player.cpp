#include "tests/simulation/script/script_player.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/simulation/faults/connection.h"

namespace muster::simulation {
namespace {

// With members in order of name, since servers differ in that.
std::string canonical(const Json& json) {
  std::vector<std::string> parts;
  for (const Json& item : items(json)) parts.push_back(canonical(item));
  if (json.is_array()) return fmt::format("[{}]", fmt::join(parts, ","));
  if (!json.is_object()) return json.is_string() ? std::string(asText(json)) : serialize(json);
  for (const auto& member : members(json)) {
    if (member.value().is_null()) continue;
    parts.push_back(std::string(member.key()) + ":" + canonical(member.value()));
  }
  std::sort(parts.begin(), parts.end());
  return fmt::format("{{{}}}", fmt::join(parts, ","));
}

Json comparedFields(const Json& object) {
  const Json& metadata = at(object, "metadata");
  const std::string_view kind = asText(at(object, "kind"));
  Json fields;
  if (kind == "Namespace") return fields;
  for (const char* name : {"generation", "finalizers", "deletionGracePeriodSeconds", "labels"}) {
    ensure(fields, name) = at(metadata, name);
  }
  ensure(fields, "deleting") = !at(metadata, "deletionTimestamp").is_null();
  ensure(fields, "owners") = items(at(metadata, "ownerReferences")).size();
  for (const char* name : {"queueName", "suspend", "parallelism", "holderIdentity"}) {
    ensure(fields, name) = at(object, "spec", name);
  }
  ensure(fields, "nodeSelector") = at(object, "spec", "template", "spec", "nodeSelector");
  ensure(fields, "status") = kind == "Pod" ? at(object, "status", "phase") : at(object, "status");
  if (kind == "Lease") eraseMember(fields, "generation");
  return fields;
}

}  // namespace

std::string ScriptPlayer::summarize(const Json& answer) {
  if (asText(at(answer, "kind")) == "Status") {
    return fmt::format("{} {}", asText(at(answer, "status")), asText(at(answer, "reason")));
  }
  if (at(answer, "items").is_array()) {
    std::string text = asText(at(answer, "metadata", "continue")).empty() ? "all:" : "more after:";
    for (const Json& item : items(at(answer, "items"))) text += " " + summarize(item);
    return text;
  }
  const std::string name(asText(at(answer, "metadata", "name")));
  const std::string version(asText(at(answer, "metadata", "resourceVersion")));
  placeholders_["<uid:" + name + ">"] = asText(at(answer, "metadata", "uid"));
  placeholders_["<rv:" + name + ">"] = version;
  std::vector<std::string>& seen = versions_[name];
  if (std::count(seen.begin(), seen.end(), version) == 0) seen.push_back(version);
  return fmt::format("{} v{} {}", name, std::find(seen.begin(), seen.end(), version) - seen.begin(),
                     canonical(comparedFields(answer)));
}

kube::Reply ScriptPlayer::exchange(const kube::Request& request) {
  std::optional<kube::Reply> reply;
  const net::Handle call = server_.send(request, [&](kube::Reply got) { reply = std::move(got); });
  while (!reply) wait_(2ms);
  return *reply;
}

Json ScriptPlayer::send(int expected, kube::Verb verb, const api::Resource& resource,
                        const std::string& path, const std::string& body,
                        const std::string& manager) {
  const std::size_t slash = path.find('/');
  return send(expected, {.verb = verb,
                         .resource = resource,
                         .key = {resource.namespaced ? kNamespace : "", path.substr(0, slash)},
                         .subresource = slash == std::string::npos ? "" : path.substr(slash + 1),
                         .body = body,
                         .fieldManager = manager});
}

Json ScriptPlayer::send(int expected, kube::Request request) {
  const std::string step = describe(request) + " " + request.body;
  if (request.verb != kube::Verb::Delete && request.verb != kube::Verb::MergePatch &&
      isWrite(request)) {
    Json object = *parseJson(request.body);
    ensure(object, "apiVersion") = request.resource.apiVersion();
    ensure(object, "kind") = request.resource.kind;
    ensure(object, "metadata", "name") = request.key.name;
    request.body = serialize(object);
  }
  for (const auto& [placeholder, value] : placeholders_) {
    const std::size_t position = request.body.find(placeholder);
    if (position != std::string::npos) request.body.replace(position, placeholder.size(), value);
  }
  const kube::Reply reply = exchange(request);
  if (reply.code != expected) {
    transcript_.surprises.push_back(
        fmt::format("{} gives {} {}{}", step, reply.code, reply.failure, reply.body));
  }
  auto answer = parseJson(reply.body);
  if (!answer) return nullptr;
  transcript_.lines.push_back(fmt::format("{} gives {} {}", step, reply.code, summarize(*answer)));
  return *std::move(answer);
}

void ScriptPlayer::await(const api::Resource& resource, const std::string& name,
                         std::string_view part) {
  const kube::Request request{.resource = resource, .key = {kNamespace, name}};
  // The collector learns of a new kind within 30 s.
  for (int attempt = 0; attempt < 900; ++attempt, wait_(100ms)) {
    const kube::Reply reply = exchange(request);
    if (part.empty() ? reply.code == 404 : reply.body.find(part) != std::string::npos) return;
  }
  transcript_.surprises.push_back("the garbage collector never gets to " + name);
}

void ScriptPlayer::watch(kube::Request request, std::size_t count) {
  request.timeout = 20s;
  bool ended = false;
  const auto onEvent = [&](std::string_view line) {
    const Json event = *parseJson(line);
    if (count == 0 || asText(at(event, "type")) == "BOOKMARK") return;
    --count;
    transcript_.lines.push_back(
        fmt::format("{} {}", asText(at(event, "type")), summarize(at(event, "object"))));
  };
  const net::Handle stream = server_.watch(request, onEvent, [&](const auto&) { ended = true; });
  while (count > 0 && !ended) wait_(2ms);
  if (count > 0) transcript_.surprises.push_back("a watch ends early: " + describe(request));
}

}  // namespace muster::simulation
