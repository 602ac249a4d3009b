#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/key.h"
#include "install/manifests.h"

// What the files of this folder share about the installed objects.
namespace muster::install {

inline constexpr const char* kNameLabel = "app.kubernetes.io/name";
// The label's value on everything installed, and the name of what has no customary one.
inline constexpr const char* kName = "muster";
// Other people's objects may bear the name too, and must never be taken for installed ones.
inline constexpr const char* kInstalledLabel = "muster.dev/installed";
// On what belongs to the chart's separate Deployment for the metrics APIs.
inline constexpr const char* kPartLabel = "muster.dev/part";
inline constexpr const char* kManagedByLabel = "app.kubernetes.io/managed-by";
inline constexpr const char* kInstallManager = "muster-install";
inline constexpr const char* kKeeperManager = "muster-keeper";
inline constexpr const char* kConfigFile = "config.yaml";
// Where a pod sees the Secret muster-cluster-api as it is now.
inline constexpr const char* kClusterApiFolder = "/etc/muster-cluster-api";

inline constexpr const char* kRbacGroup = "rbac.authorization.k8s.io";
inline const api::Resource kApiServices{"apiregistration.k8s.io", "v1", "APIService",
                                        "apiservices"};
inline const api::Resource kClusterRoleBindings{kRbacGroup, "v1", "ClusterRoleBinding",
                                                "clusterrolebindings"};
inline const api::Resource kClusterRoles{kRbacGroup, "v1", "ClusterRole", "clusterroles"};
inline const api::Resource kDeployments{"apps", "v1", "Deployment", "deployments", true};
inline const api::Resource kDisruptionBudgets{"policy", "v1", "PodDisruptionBudget",
                                              "poddisruptionbudgets", true};
inline const api::Resource kResourceQuotas{"", "v1", "ResourceQuota", "resourcequotas", true};
inline const api::Resource kRoleBindings{kRbacGroup, "v1", "RoleBinding", "rolebindings", true};
inline const api::Resource kRoles{kRbacGroup, "v1", "Role", "roles", true};
inline const api::Resource kServiceAccounts{"", "v1", "ServiceAccount", "serviceaccounts", true};
inline const api::Resource kServices{"", "v1", "Service", "services", true};
inline const api::Resource kWebhookConfigurations{"admissionregistration.k8s.io", "v1",
                                                  "MutatingWebhookConfiguration",
                                                  "mutatingwebhookconfigurations"};
inline const api::Resource kValidatingConfigurations{"admissionregistration.k8s.io", "v1",
                                                     "ValidatingWebhookConfiguration",
                                                     "validatingwebhookconfigurations"};

// An object with its name and muster's label, and the members of `body`.
Manifest makeManifest(const api::Resource& resource, const Key& key, Json body = JsonObject());
Key keyOf(const Json& object);
// For YAML that is part of the program.
Json fixedYaml(std::string_view text);
JsonArray textList(const std::vector<std::string>& texts);
// How the API server names muster's port.
Json serviceReference(const Options& options);

Key secretKey(const api::Config& config);
Manifest emptySecret(const api::Config& config);

// The parts of manifests().
std::vector<Manifest> accessManifests(const api::Config& config);
std::vector<Manifest> serverManifests(const Options& options);

// An object that tells the API server which authority to trust.
struct TrustHolder {
  api::Resource resource;
  std::string name;
};
std::vector<TrustHolder> trustHolders(const api::Config& config);
// Whether it is an APIService that leads to some other server than muster.
bool leadsElsewhere(const Json& object, const api::Config& config);
// Leaves an object of any other kind alone.
void setCaBundle(Json& object, std::string_view pem);

}  // namespace muster::install
