#include "kube/http_request.h"

#include <fmt/core.h>

namespace muster::kube {
namespace {

// The API server gives a write 34 s. Waiting longer than that settles it before any later read.
constexpr Duration kDefaultTimeout = std::chrono::seconds(40);
constexpr Duration kDefaultWatchTime = std::chrono::minutes(5);
constexpr Duration kWatchOvertime = std::chrono::seconds(30);

struct Method {
  const char* name;
  const char* contentType;
};

Method methodOf(Verb verb) {
  switch (verb) {
    case Verb::Create: return {"POST", "application/json"};
    case Verb::Update: return {"PUT", "application/json"};
    case Verb::MergePatch: return {"PATCH", "application/merge-patch+json"};
    case Verb::Apply: return {"PATCH", "application/apply-patch+yaml"};
    case Verb::Delete: return {"DELETE", "application/json"};
    case Verb::Get:
    case Verb::List: break;
  }
  return {"GET", nullptr};
}

bool isPathSegment(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string_view::npos;
}

Result<std::string> pathOf(const Request& request, bool watch) {
  const api::Resource& resource = request.resource;
  std::string path = (resource.group.empty() ? "/api/" : "/apis/") + resource.apiVersion();
  if (resource.namespaced && !request.key.ns.empty()) {
    if (!isPathSegment(request.key.ns)) {
      return Error{fmt::format("\"{}\" is not the name of a namespace", request.key.ns)};
    }
    path += "/namespaces/" + net::percentEncode(request.key.ns);
  }
  path += "/" + resource.plural;
  if (watch || request.verb == Verb::List) return path;
  if (request.verb == Verb::Create && request.subresource.empty()) return path;
  // Without a name, a delete would take the whole collection.
  if (!isPathSegment(request.key.name)) {
    return Error{fmt::format("\"{}\" is not the name of a {}", request.key.name, resource.kind)};
  }
  path += "/" + net::percentEncode(request.key.name);
  return request.subresource.empty() ? path : path + "/" + request.subresource;
}

std::string queryOf(const Request& request, bool watch) {
  std::string query;
  const auto add = [&query](std::string_view name, std::string_view value) {
    if (value.empty()) return;
    query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name, net::percentEncode(value));
  };
  add("labelSelector", request.labelSelector);
  add("fieldSelector", request.fieldSelector);
  add("continue", request.continueToken);
  if (request.continueToken.empty()) add("resourceVersion", request.resourceVersion.text());
  if (request.limit > 0) add("limit", std::to_string(request.limit));
  add("fieldManager", request.fieldManager);
  if (request.verb == Verb::Apply) add("force", "true");
  if (watch) {
    add("watch", "true");
    add("allowWatchBookmarks", "true");
    add("timeoutSeconds",
        std::to_string(std::chrono::ceil<std::chrono::seconds>(request.timeout).count()));
  } else if (request.timeout > Duration()) {
    add("timeout", formatDuration(request.timeout));
  }
  return query;
}

}  // namespace

Result<net::HttpRequest> toHttp(Request request, bool watch) {
  const auto path = pathOf(request, watch);
  if (!path) return path.error();
  if (watch && request.timeout <= Duration()) request.timeout = kDefaultWatchTime;
  const Method method = methodOf(watch ? Verb::List : request.verb);
  net::HttpRequest http{.method = method.name,
                        .url = *path + queryOf(request, watch),
                        .body = std::move(request.body),
                        .timeout = request.timeout > Duration() ? request.timeout : kDefaultTimeout,
                        .sendBy = request.sendBy};
  if (watch) http.timeout += kWatchOvertime;
  if (method.contentType != nullptr) http.headers.emplace_back("Content-Type", method.contentType);
  return http;
}

}  // namespace muster::kube
