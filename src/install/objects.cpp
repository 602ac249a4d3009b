#include "install/objects.h"

#include "api/meta.h"
#include "base/encoding.h"
#include "base/yaml.h"

namespace muster::install {

Manifest makeManifest(const api::Resource& resource, const Key& key, Json body) {
  Json object = JsonObject{{"apiVersion", resource.apiVersion()}, {"kind", resource.kind}};
  ensure(object, "metadata", "name") = key.name;
  if (!key.ns.empty()) ensure(object, "metadata", "namespace") = key.ns;
  ensure(object, "metadata", "labels", kNameLabel) = kName;
  ensure(object, "metadata", "labels", kInstalledLabel) = "true";
  for (auto& member : body.as_object()) {
    object.get_object().emplace(member.key(), std::move(member.value()));
  }
  return {resource, std::move(object)};
}

Key keyOf(const Json& object) {
  return api::readMetadata(object).key;
}

Json fixedYaml(std::string_view text) {
  return parseYaml(text)->front().value;
}

JsonArray textList(const std::vector<std::string>& texts) {
  return JsonArray(texts.begin(), texts.end());
}

Json serviceReference(const Options& options) {
  return JsonObject{{"namespace", options.config.ns},
                    {"name", options.config.internalCertManagement.webhookServiceName},
                    {"port", options.advertise ? options.advertise->port : 443}};
}

Key secretKey(const api::Config& config) {
  return {config.ns, config.internalCertManagement.webhookSecretName};
}

Manifest emptySecret(const api::Config& config) {
  return makeManifest(api::kSecrets, secretKey(config));
}

bool leadsElsewhere(const Json& object, const api::Config& config) {
  const Json& service = at(object, "spec", "service");
  return asText(at(object, "kind")) == kApiServices.kind && service.is_object() &&
         (asText(at(service, "namespace")) != config.ns ||
          asText(at(service, "name")) != config.internalCertManagement.webhookServiceName);
}

void setCaBundle(Json& object, std::string_view pem) {
  const std::string bundle = encodeBase64(pem);
  if (asText(at(object, "kind")) == kApiServices.kind) ensure(object, "spec", "caBundle") = bundle;
  if (at(object, "spec", "conversion", "webhook").is_object()) {
    ensure(object, "spec", "conversion", "webhook", "clientConfig", "caBundle") = bundle;
  }
  if (!at(object, "webhooks").is_array()) return;
  for (Json& webhook : ensure(object, "webhooks").get_array()) {
    ensure(webhook, "clientConfig", "caBundle") = bundle;
  }
}

}  // namespace muster::install
