#pragma once

#include <map>

#include "base/json.h"
#include "tests/simulation/script/script.h"

namespace muster::simulation {

// Sends one request at a time and writes the transcript. In a body, <uid:NAME> and <rv:NAME> stand
// for what was last seen of that object.
class ScriptPlayer {
 public:
  static constexpr const char* kNamespace = "model-script";

  ScriptPlayer(kube::ApiServer& server, std::function<void(Duration)> wait)
      : server_(server), wait_(std::move(wait)) {}

  // `path` is a name, or a name and a subresource with a slash between.
  Json send(int expected, kube::Verb verb, const api::Resource& resource, const std::string& path,
            const std::string& body = "", const std::string& manager = "");
  Json send(int expected, kube::Request request);
  // Waits for the garbage collector: until the object's text has `part`, or with none, is gone.
  void await(const api::Resource& resource, const std::string& name, std::string_view part = {});
  // Lets the garbage collector see a new dependent, which it would otherwise miss.
  void pause() { wait_(std::chrono::seconds(1)); }
  // Records this many events.
  void watch(kube::Request request, std::size_t count);

  Transcript take() { return std::move(transcript_); }

 private:
  kube::Reply exchange(const kube::Request& request);
  std::string summarize(const Json& answer);

  kube::ApiServer& server_;
  std::function<void(Duration)> wait_;
  std::map<std::string, std::string> placeholders_;
  // For each object, its resourceVersions in order of appearance.
  std::map<std::string, std::vector<std::string>> versions_;
  Transcript transcript_;
};

}  // namespace muster::simulation
