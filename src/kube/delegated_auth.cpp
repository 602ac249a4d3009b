#include "kube/delegated_auth.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "base/encoding.h"
#include "kube/cache.h"
#include "kube/status.h"
#include "net/log.h"

namespace muster::kube {
namespace {

using Names = std::vector<std::string>;

const Key kAuthSettings{"kube-system", "extension-apiserver-authentication"};
const api::Resource kTokenReviews{"authentication.k8s.io", "v1", "TokenReview", "tokenreviews"};
const api::Resource kAccessReviews{"authorization.k8s.io", "v1", "SubjectAccessReview",
                                   "subjectaccessreviews"};

constexpr Duration kReviewLifetime = std::chrono::seconds(10);
constexpr Duration kReviewTimeout = std::chrono::seconds(10);
constexpr std::size_t kMostRememberedReviews = 4096;
constexpr std::size_t kMostRememberedChains = 64;
constexpr std::size_t kMostRunningReviews = 32;

Names namesIn(const Json& list) {
  Names names;
  for (const Json& name : items(list)) names.emplace_back(asText(name));
  return names;
}

bool includes(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

struct User {
  std::string name;
  std::string uid;
  Names groups;
  std::map<std::string, Names> extra;
};

struct AuthSettings {
  std::string clientAuthority;
  std::string proxyAuthority;
  // Empty allows any.
  Names proxyNames;
  Names userHeaders;
  Names uidHeaders;
  Names groupHeaders;
  Names extraPrefixes;
};

AuthSettings readAuthSettings(const Json& configMap) {
  const Json& data = at(configMap, "data");
  bool malformed = false;
  const auto list = [&](const std::string& name) {
    const std::string_view text = asText(at(data, "requestheader-" + name));
    const auto json = parseJson(text.empty() ? "[]" : text);
    malformed = malformed || !json || !(json->is_array() || json->is_null());
    return json ? namesIn(*json) : Names();
  };
  AuthSettings settings{std::string(asText(at(data, "client-ca-file"))),
                        std::string(asText(at(data, "requestheader-client-ca-file"))),
                        list("allowed-names"),
                        list("username-headers"),
                        list("uid-headers"),
                        list("group-headers"),
                        list("extra-headers-prefix")};
  if (malformed) {
    // A list of names that cannot be read must not pass for the empty one, which allows any.
    log::warning("ConfigMap {} has a malformed list, so no proxy is trusted", kAuthSettings.text());
    settings.proxyAuthority.clear();
  }
  return settings;
}

Names headerValues(const net::ServerRequest& request, const Names& headers) {
  Names values;
  for (const std::string& header : headers) {
    const std::string wanted = net::lowerCase(header);
    for (const auto& [name, value] : request.headers) {
      if (name == wanted && !value.empty()) values.push_back(value);
    }
  }
  return values;
}

// Verifying a chain costs more than answering a request for metrics, and the API server always
// sends the same one. A success is remembered as long as a review, or until the certificate
// expires.
class ChainVerifier {
 public:
  Result<net::CertificateInfo> verify(const std::string& chain, const std::string& authority,
                                      Time now) {
    std::pair key(chain, authority);
    const auto known = verified_.find(key);
    if (known != verified_.end() && now >= known->second.at &&
        now < std::min(known->second.at + kReviewLifetime, known->second.subject.notAfter)) {
      return known->second.subject;
    }
    auto subject = net::verifyChain(chain, authority, net::CertificateUse::Client, now);
    if (verified_.size() >= kMostRememberedChains) verified_.clear();
    if (subject) verified_[std::move(key)] = {*subject, now};
    return subject;
  }

 private:
  struct Verified {
    net::CertificateInfo subject;
    Time at;
  };

  std::map<std::pair<std::string, std::string>, Verified> verified_;
};

std::optional<User> userOfProxy(const net::ServerRequest& request, const AuthSettings& settings,
                                ChainVerifier& chains, Time now) {
  const Names users = headerValues(request, settings.userHeaders);
  if (users.empty()) return std::nullopt;
  const auto proxy = chains.verify(request.peerCertificates, settings.proxyAuthority, now);
  if (!proxy ||
      !(settings.proxyNames.empty() || includes(settings.proxyNames, proxy->commonName))) {
    return std::nullopt;
  }
  const Names uids = headerValues(request, settings.uidHeaders);
  User user{users.front(), uids.empty() ? "" : uids.front(),
            headerValues(request, settings.groupHeaders)};
  for (const std::string& prefix : settings.extraPrefixes) {
    for (const auto& [name, value] : request.headers) {
      if (!name.starts_with(net::lowerCase(prefix))) continue;
      user.extra[net::percentDecode(name.substr(prefix.size()))].push_back(value);
    }
  }
  return user;
}

std::optional<User> userOfCertificate(const net::ServerRequest& request,
                                      const AuthSettings& settings, ChainVerifier& chains,
                                      Time now) {
  const auto subject = chains.verify(request.peerCertificates, settings.clientAuthority, now);
  if (!subject || subject->commonName.empty()) return std::nullopt;
  return User{.name = subject->commonName, .groups = subject->organizations};
}

User userOfTokenReview(const Json& status) {
  const Json& json = at(status, "user");
  User user{std::string(asText(at(json, "username"))), std::string(asText(at(json, "uid"))),
            namesIn(at(json, "groups"))};
  for (const auto& extra : members(at(json, "extra"))) {
    user.extra[extra.key()] = namesIn(extra.value());
  }
  return user;
}

std::string_view bearerToken(const net::ServerRequest& request) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view header = request.header("authorization");
  if (net::lowerCase(header.substr(0, kScheme.size())) != kScheme) return {};
  return net::trimmed(header.substr(kScheme.size()));
}

Json accessReviewSpec(const User& user, const Reading& reading) {
  const auto list = [](const Names& names) { return JsonArray(names.begin(), names.end()); };
  Json spec = JsonObject{{"user", user.name}, {"uid", user.uid}, {"groups", list(user.groups)}};
  for (const auto& [name, values] : user.extra) ensure(spec, "extra", name) = list(values);
  if (reading.resource.empty()) {
    ensure(spec, "nonResourceAttributes") = JsonObject{{"verb", "get"}, {"path", reading.path}};
  } else {
    ensure(spec, "resourceAttributes") = JsonObject{{"verb", reading.verb},
                                                    {"group", reading.group},
                                                    {"version", reading.version},
                                                    {"resource", reading.resource},
                                                    {"subresource", reading.subresource},
                                                    {"namespace", reading.key.ns},
                                                    {"name", reading.key.name}};
  }
  return spec;
}

Verdict forbidden(const User& user, const Reading& reading) {
  const std::string what =
      reading.resource.empty()
          ? "the path " + reading.path
          : fmt::format("{}{}{} of {} in the API group {}", reading.resource,
                        reading.subresource.empty() ? "" : "/", reading.subresource,
                        reading.key.text(), reading.group);
  return {403,
          fmt::format("user \"{}\" may not {} {}: ask an administrator for a role that allows it",
                      user.name, reading.verb, what)};
}

// Asks one kind of review, once for equal questions, and remembers each answer for a while.
class Reviewer {
 public:
  // Gets the review's status if the verdict's code is 200.
  using Done = std::function<void(const Verdict&, const Json& status)>;

  Reviewer(net::Scheduler& scheduler, ApiServer& server, const api::Resource& kind)
      : scheduler_(scheduler), server_(server), kind_(kind) {}

  void ask(const Json& spec, Done done) {
    std::string body = serialize(
        JsonObject{{"apiVersion", kind_.apiVersion()}, {"kind", kind_.kind}, {"spec", spec}});
    // A digest, so that no token is kept.
    const std::string id = sha256Hex(body);
    const auto known = answers_.find(id);
    if (known != answers_.end() && scheduler_.monotonic() < known->second.until) {
      return done({}, known->second.status);
    }
    if (running_.size() >= kMostRunningReviews && !running_.contains(id)) {
      return done({429, "too many callers are being checked: try again"}, nullptr);
    }
    Running& running = running_[id];
    running.waiting.push_back(std::move(done));
    if (running.waiting.size() > 1) return;
    send(id,
         {.verb = Verb::Create,
          .resource = kind_,
          .body = std::move(body),
          .timeout = kReviewTimeout},
         true);
  }

 private:
  struct Answer {
    Json status;
    Instant until;
  };
  struct Running {
    std::vector<Done> waiting;
    net::Handle call;
  };

  // A review changes nothing, so it can be sent again if its connection broke.
  void send(const std::string& id, const Request& request, bool first) {
    running_.at(id).call = server_.send(request, [this, id, request, first](const Reply& reply) {
      if (first && reply.code == 0 && !reply.neverSent) return send(id, request, false);
      onReply(id, reply);
    });
  }

  void onReply(const std::string& id, const Reply& reply) {
    const auto ended = running_.extract(id);
    const auto review = parseJson(reply.body);
    Verdict verdict;
    Json status;
    if (reply.ok() && review) {
      status = at(*review, "status");
      if (answers_.size() >= kMostRememberedReviews) answers_.clear();
      answers_[id] = {status, scheduler_.monotonic() + kReviewLifetime};
      lastFailure_.clear();
    } else {
      verdict = {503, "the API server could not check the caller: see muster's log"};
      const std::string why = describe(reply);
      if (std::exchange(lastFailure_, why) != why) log::warning("a {} failed: {}", kind_.kind, why);
    }
    for (const Done& done : ended.mapped().waiting) done(verdict, status);
  }

  net::Scheduler& scheduler_;
  ApiServer& server_;
  const api::Resource& kind_;
  std::map<std::string, Answer> answers_;
  std::map<std::string, Running> running_;
  std::string lastFailure_;
};

}  // namespace

class DelegatedAuth::Impl {
 public:
  using Done = std::function<void(const Verdict&)>;

  Impl(net::Scheduler& scheduler, ApiServer& server)
      : scheduler_(scheduler),
        settings_(scheduler, server, api::kConfigMaps, readAuthSettings,
                  {kAuthSettings.ns, "", "metadata.name=" + kAuthSettings.name}),
        tokens_(scheduler, server, kTokenReviews),
        access_(scheduler, server, kAccessReviews) {}

  void start() { settings_.start(); }

  void check(const net::ServerRequest& request, Reading reading, Done done) {
    const bool hasCertificate = !request.peerCertificates.empty();
    if (const auto settings = settings_.find(kAuthSettings); settings && hasCertificate) {
      auto user = userOfProxy(request, *settings, chains_, scheduler_.now());
      if (!user) user = userOfCertificate(request, *settings, chains_, scheduler_.now());
      if (user) return authorize(std::move(*user), reading, std::move(done));
    }
    if (const std::string_view token = bearerToken(request); !token.empty()) {
      return reviewToken(token, std::move(reading), std::move(done));
    }
    if (hasCertificate && !settings_.synced()) {
      return done({503, "muster has not yet read which certificates the API server trusts"});
    }
    done({401, "send a bearer token, or a client certificate that the cluster trusts"});
  }

 private:
  void reviewToken(std::string_view token, Reading reading, Done done) {
    if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
      return done({401, "the token is malformed"});
    }
    tokens_.ask(JsonObject{{"token", token}},
                [this, reading = std::move(reading), done = std::move(done)](const Verdict& asked,
                                                                             const Json& status) {
                  if (asked.code != 200) return done(asked);
                  if (!isTrue(at(status, "authenticated"))) {
                    return done({401, "the API server does not accept the token"});
                  }
                  authorize(userOfTokenReview(status), reading, done);
                });
  }

  void authorize(User user, const Reading& reading, Done done) {
    // As in the API server itself, whose own probes come in this group.
    if (includes(user.groups, "system:masters")) return done({});
    if (user.name != "system:anonymous" && !includes(user.groups, "system:unauthenticated") &&
        !includes(user.groups, "system:authenticated")) {
      user.groups.emplace_back("system:authenticated");
    }
    access_.ask(accessReviewSpec(user, reading),
                [refusal = forbidden(user, reading), done = std::move(done)](const Verdict& asked,
                                                                             const Json& status) {
                  done(asked.code != 200 || isTrue(at(status, "allowed")) ? asked : refusal);
                });
  }

  net::Scheduler& scheduler_;
  Cache<AuthSettings> settings_;
  ChainVerifier chains_;
  // Apart, so that strangers with made-up tokens cannot crowd out known users.
  Reviewer tokens_;
  Reviewer access_;
};

DelegatedAuth::DelegatedAuth(net::Scheduler& scheduler, ApiServer& server)
    : impl_(std::make_unique<Impl>(scheduler, server)) {}

DelegatedAuth::~DelegatedAuth() = default;

void DelegatedAuth::start() {
  impl_->start();
}

void DelegatedAuth::check(const net::ServerRequest& request, Reading reading,
                          std::function<void(const Verdict&)> done) {
  impl_->check(request, std::move(reading), std::move(done));
}

}  // namespace muster::kube
