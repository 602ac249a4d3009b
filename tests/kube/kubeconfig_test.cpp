#include "kube/kubeconfig.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/encoding.h"
#include "tests/support/local_server.h"
#include "tests/support/scratch.h"

namespace muster::kube {
namespace {

using testing::HasSubstr;

std::string kubeconfigWith(std::string_view cluster, std::string_view user) {
  return fmt::format(
      "current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
      "clusters: [{{name: k, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
      cluster, user);
}

struct KubeconfigTest : testing::Test {
  Result<ClusterAccess> load(std::string_view text) const {
    return loadClusterAccess({.kubeconfig = folder.write("config", text)});
  }

  test::ScratchFolder folder;
  test::ScopedVariable home{"HOME", folder.path()};
  test::ScopedVariable listed{"KUBECONFIG", ""};
  test::ScopedVariable inPod{"KUBERNETES_SERVICE_HOST", ""};
  net::Certificate authority = *net::makeAuthority("ca", test::wallTime());
};

TEST_F(KubeconfigTest, AnUntrustedOneMayNameNoProgramFileOrUnverifiedServer) {
  const std::string server = "server: 'https://worker'";
  for (const char* user : {"exec: {command: sh}", "auth-provider: {name: oidc}", "tokenFile: f",
                           "client-certificate: f", "client-key: f", "username: ada"}) {
    // A token beside it would keep a plugin from running, but not a file from being read.
    const std::string text = kubeconfigWith(server, std::string("token: t, ") + user);
    EXPECT_FALSE(vetUntrustedKubeconfig(text)) << user;
    EXPECT_THAT(loadUntrustedAccess(text, "Secret s").error().message, HasSubstr("user \"u\": "));
  }
  for (const std::string& cluster :
       {server + ", certificate-authority: f", server + ", insecure-skip-tls-verify: true",
        std::string("server: 'HTTP://worker'")}) {
    EXPECT_FALSE(vetUntrustedKubeconfig(kubeconfigWith(cluster, "token: t"))) << cluster;
  }
  EXPECT_EQ(loadUntrustedAccess("\xEF\xBB\xBF" + kubeconfigWith(server, "token: t"), "s")->token,
            "t");
  EXPECT_THAT(loadUntrustedAccess("[", "Secret s").error().message, HasSubstr("Secret s: "));
}

TEST_F(KubeconfigTest, TheFirstFileToSetAThingWinsAndPathsStartAtIt) {
  folder.write("b/token", "from-file\n");
  folder.write("a/ca.crt", authority.certificatePem);
  const std::string first =
      folder.write("a/config",
                   "\xEF\xBB\xBF"
                   "current-context: c\r\nclusters:\r\n- name: k\r\n  cluster: {server: "
                   "'https://first/', certificate-authority: ca.crt}\r\nusers: null\r\n");
  const std::string second = folder.write("b/config", R"({"current-context": "d",
    "clusters": [{"name": "k", "cluster": {"server": "https://second", "tls-server-name": "n"}}],
    "users": [{"name": "u", "user": {"token": "inline", "tokenFile": "token", "as": "ada"}}],
    "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u", "namespace": "team"}},
                 {"name": "d", "context": {"cluster": "k"}}]})");
  const test::ScopedVariable files(
      "KUBECONFIG",
      folder.path() + "/missing::" + folder.write("empty", "") + ":" + first + ":" + second);
  const auto access = loadClusterAccess({});
  ASSERT_TRUE(access) << access.error().message;
  EXPECT_EQ(access->server, "https://first");
  EXPECT_EQ(access->ns, "team");
  EXPECT_EQ(access->token, "from-file");
  EXPECT_EQ(access->connection.serverName, "");
  EXPECT_EQ(access->connection.caBundle, authority.certificatePem);
  EXPECT_EQ(access->headers, (net::Headers{{"Impersonate-User", "ada"}}));
  EXPECT_EQ(loadClusterAccess({.context = "d"})->ns, "default");
  EXPECT_EQ(loadClusterAccess({.kubeconfig = second})->server, "https://second");
}

TEST_F(KubeconfigTest, AMistakeIsAnErrorThatNamesItAndNoSecret) {
  const std::string server = "server: 'https://k'";
  const std::string ca = "certificate-authority-data: " + encodeBase64(authority.certificatePem);
  const std::string v1 = "apiVersion: client.authentication.k8s.io/v1";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"token: [secret", "line"},
      {"kind: Job", "is not a kubeconfig"},
      {"clusters: {k: 1}", "clusters must be a list"},
      {"contexts: [{name: one}]", "current-context is not set, so pass --context; there are: one"},
      {"current-context: gone", "no context is named \"gone\""},
      {kubeconfigWith("", ""), "cluster \"k\": server is not set"},
      {kubeconfigWith("server: 'https://me:secret@k:port'", ""), "server is not a valid URL"},
      {kubeconfigWith(server + ", proxy-url: 'ftp://me:secret@p'", ""), "proxy-url must be"},
      {kubeconfigWith(server + ", certificate-authority: x, " + ca, ""), "are both set"},
      {kubeconfigWith(server + ", insecure-skip-tls-verify: true, " + ca, ""), "are both set"},
      {kubeconfigWith(server + ", certificate-authority: gone.crt", ""), "gone.crt: No such file"},
      {kubeconfigWith(server + ", certificate-authority-data: eA==", ""), "no PEM certificate"},
      {kubeconfigWith(server, "client-key-data: 'secret!'"), "client-key-data is not base64"},
      {kubeconfigWith(server, "client-certificate-data: " + encodeBase64(authority.certificatePem)),
       "no PEM private key"},
      {kubeconfigWith(server, "tokenFile: gone"), "gone: No such file"},
      {kubeconfigWith(server, "username: me, password: secret"), "not supported"},
      {kubeconfigWith(server, "exec: {command: x, apiVersion: v1alpha1}"), "exec.apiVersion"},
      {kubeconfigWith(server, "exec: {" + v1 + "}"), "exec.command is not set"},
      {kubeconfigWith(server, "exec: {command: x, args: [1], " + v1 + "}"), "must be strings"},
  };
  for (const auto& [text, message] : cases) {
    const auto access = load(text);
    ASSERT_FALSE(access) << text;
    EXPECT_THAT(access.error().message, HasSubstr(message));
    EXPECT_THAT(access.error().message, HasSubstr(folder.path() + "/config"));
    EXPECT_THAT(access.error().message, testing::Not(HasSubstr("secret")));
  }
  EXPECT_THAT(loadClusterAccess({}).error().message,
              HasSubstr("no kubeconfig at " + folder.path()));
  EXPECT_FALSE(loadClusterAccess({.kubeconfig = folder.path() + "/missing"}));
}

TEST_F(KubeconfigTest, CredentialsNeedTlsAndStaticOnesBeatAPlugin) {
  const std::string exec =
      "exec: {apiVersion: client.authentication.k8s.io/v1beta1, env: null, provideClusterInfo: "
      "true, command: ";
  EXPECT_EQ(load(kubeconfigWith("server: 'http://k'", "token: t"))->token, "");
  EXPECT_FALSE(load(kubeconfigWith("server: k", "token: t, " + exec + "x}"))->exec);
  EXPECT_EQ(load(kubeconfigWith("server: k", exec + "x}"))->exec->command, "x");
  const ExecPlugin plugin = *load(kubeconfigWith("server: k", exec + "bin/x}"))->exec;
  EXPECT_EQ(plugin.command, folder.path() + "/bin/x");
  EXPECT_EQ(asText(at(plugin.clusterInfo, "server")), "https://k");
}

TEST_F(KubeconfigTest, APodUsesItsServiceAccountUnlessItHasAKubeconfig) {
  const test::ScopedVariable host("KUBERNETES_SERVICE_HOST", "fd00::1");
  const test::ScopedVariable port("KUBERNETES_SERVICE_PORT", "443");
  const AccessOptions options{.serviceAccountFolder = folder.path()};
  EXPECT_THAT(loadClusterAccess(options).error().message, HasSubstr("service account"));
  folder.write("token", "t\n");
  folder.write("ca.crt", authority.certificatePem);
  folder.write("namespace", "muster-system");
  const ClusterAccess access = *loadClusterAccess(options);
  EXPECT_EQ(std::tie(access.server, access.token, access.ns),
            std::tuple("https://[fd00::1]:443", "t", "muster-system"));
  folder.write(".kube/config", kubeconfigWith("server: k", ""));
  EXPECT_EQ(loadClusterAccess(options)->server, "https://k");
}

}  // namespace
}  // namespace muster::kube
