#include "kube/status.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"

namespace muster::kube {
namespace {

// What a proxy or a load balancer sends can be a page of HTML.
std::string firstWords(std::string_view body) {
  std::string text(body.substr(0, 200));
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

}  // namespace

Status readStatus(const Reply& reply) {
  if (reply.code == 0) return {.message = reply.failure};
  const auto json = parseJson(reply.body);
  const bool notFound = reply.code == 404;
  if (!json || asText(at(*json, "kind")) != "Status") {
    return {notFound ? "NotFound" : "", firstWords(reply.body), notFound};
  }
  const std::string_view message = asText(at(*json, "message"));
  return {std::string(asText(at(*json, "reason"))), std::string(message),
          notFound && message.starts_with("the server could not find the requested resource")};
}

std::string describe(const Reply& reply) {
  if (reply.code == 0)
    return reply.failure.empty() ? "the API server gave no answer" : reply.failure;
  if (reply.code == 401) {
    return "the API server does not accept these credentials (401): log in again, or check the "
           "kubeconfig's user";
  }
  const Status status = readStatus(reply);
  if (status.kindMissing) {
    return "the API server does not serve this kind (404): if it is one of muster's, run `muster "
           "install`";
  }
  if (status.message.empty()) return fmt::format("the API server answered {}", reply.code);
  if (status.reason.empty()) return fmt::format("{} ({})", status.message, reply.code);
  return fmt::format("{} ({} {})", status.message, reply.code, status.reason);
}

}  // namespace muster::kube
