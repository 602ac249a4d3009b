#include "net/certificates.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>

#include "net/openssl.h"

namespace muster::net {
namespace {

using OwnedBio = Owned<BIO, BIO_free>;
using OwnedNames = Owned<GENERAL_NAMES, GENERAL_NAMES_free>;

constexpr Duration kBackdating = std::chrono::hours(1);

OwnedBio bioOver(std::string_view text) {
  return OwnedBio(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

template <class Print>
std::string printed(Print print) {
  const OwnedBio bio(BIO_new(BIO_s_mem()));
  print(bio.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string privatePem(const EVP_PKEY* key) {
  return printed(
      [&](BIO* bio) { PEM_write_bio_PrivateKey(bio, key, nullptr, nullptr, 0, nullptr, nullptr); });
}

OwnedKey generateKey() {
  return OwnedKey(EVP_EC_gen("P-256"));
}

std::time_t toTimeT(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

Time fromAsn1(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return Time(std::chrono::seconds(timegm(&parts)));
}

// The raw string type lifts OpenSSL's limit of 64 characters, which a Service's name can pass.
bool addNamePart(X509* certificate, int nid, std::string_view text) {
  return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), nid, V_ASN1_UTF8STRING,
                                    reinterpret_cast<const unsigned char*>(text.data()),
                                    static_cast<int>(text.size()), -1, 0) == 1;
}

bool addExtension(X509* certificate, X509* issuer, int nid, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, &context, nid, value));
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool addHosts(X509* certificate, const std::vector<std::string>& hosts) {
  if (hosts.empty()) return true;
  const OwnedNames names(GENERAL_NAMES_new());
  for (const std::string& host : hosts) {
    const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
    GENERAL_NAME* name =
        a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
    if (name == nullptr) return false;
    sk_GENERAL_NAME_push(names.get(), name);
  }
  return X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) == 1;
}

bool addIdentity(X509* certificate, const CertificateRequest& request, Time now) {
  for (const std::string& organization : request.organizations) {
    if (!addNamePart(certificate, NID_organizationName, organization)) return false;
  }
  const Owned<BIGNUM, BN_free> serial(BN_new());
  return (request.commonName.empty() ||
          addNamePart(certificate, NID_commonName, request.commonName)) &&
         X509_set_version(certificate, X509_VERSION_3) == 1 &&
         BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
         ASN1_TIME_set(X509_getm_notBefore(certificate), toTimeT(now - kBackdating)) != nullptr &&
         ASN1_TIME_set(X509_getm_notAfter(certificate), toTimeT(now + request.lifetime)) !=
             nullptr &&
         addHosts(certificate, request.hosts);
}

bool addAuthorityRole(X509* certificate) {
  return addExtension(certificate, certificate, NID_basic_constraints, "critical,CA:TRUE") &&
         addExtension(certificate, certificate, NID_key_usage,
                      "critical,digitalSignature,keyCertSign");
}

bool addLeafRole(X509* certificate, X509* issuer, CertificateUse use) {
  constexpr std::array kUsages{"serverAuth", "clientAuth", "serverAuth,clientAuth"};
  return addExtension(certificate, issuer, NID_basic_constraints, "critical,CA:FALSE") &&
         addExtension(certificate, issuer, NID_key_usage, "critical,digitalSignature") &&
         addExtension(certificate, issuer, NID_ext_key_usage, kUsages.at(static_cast<int>(use))) &&
         addExtension(certificate, issuer, NID_authority_key_identifier, "keyid,issuer");
}

// With no issuer, makes an authority that signs itself.
Result<Certificate> sign(const CertificateRequest& request, X509* issuer, EVP_PKEY* issuerKey,
                         Time now) {
  const OwnedKey key = generateKey();
  const OwnedCertificate owned(X509_new());
  X509* certificate = owned.get();
  const bool selfSigned = issuer == nullptr;
  if (selfSigned) {
    issuer = certificate;
    issuerKey = key.get();
  }
  const bool made = key && X509_set_pubkey(certificate, key.get()) == 1 &&
                    addIdentity(certificate, request, now) &&
                    X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
                    addExtension(certificate, issuer, NID_subject_key_identifier, "hash") &&
                    (selfSigned ? addAuthorityRole(certificate)
                                : addLeafRole(certificate, issuer, request.use)) &&
                    X509_sign(certificate, issuerKey, EVP_sha256()) > 0;
  if (!made) return opensslError("cannot make a certificate for " + request.commonName);
  return Certificate{toPem(certificate), privatePem(key.get())};
}

std::string utf8(const ASN1_STRING* text) {
  unsigned char* bytes = nullptr;
  const int size = ASN1_STRING_to_UTF8(&bytes, text);
  if (size < 0) return {};
  std::string converted(reinterpret_cast<char*>(bytes), size);
  OPENSSL_free(bytes);
  return converted;
}

std::vector<std::string> nameParts(const X509* certificate, int nid) {
  std::vector<std::string> parts;
  const X509_NAME* name = X509_get_subject_name(certificate);
  for (int index = -1; (index = X509_NAME_get_index_by_NID(name, nid, index)) >= 0;) {
    parts.push_back(utf8(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, index))));
  }
  return parts;
}

std::vector<std::string> hostsOf(const X509* certificate) {
  std::vector<std::string> hosts;
  const OwnedNames names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), index);
    if (name->type == GEN_DNS) hosts.push_back(utf8(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    const int size = ASN1_STRING_length(name->d.iPAddress);
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (size != 4 && size != 16) continue;
    hosts.emplace_back(inet_ntop(size == 4 ? AF_INET : AF_INET6,
                                 ASN1_STRING_get0_data(name->d.iPAddress), text.data(),
                                 text.size()));
  }
  return hosts;
}

CertificateInfo describeCertificate(const X509* certificate) {
  // Of several common names, Go takes the last.
  const std::vector<std::string> commonNames = nameParts(certificate, NID_commonName);
  return {commonNames.empty() ? "" : commonNames.back(),
          nameParts(certificate, NID_organizationName), hostsOf(certificate),
          fromAsn1(X509_get0_notBefore(certificate)), fromAsn1(X509_get0_notAfter(certificate))};
}

Result<> verifyFor(int purpose, const std::vector<OwnedCertificate>& chain, X509_STORE* trusted,
                   Time now) {
  using Stack = STACK_OF(X509);
  const std::unique_ptr<Stack, void (*)(Stack*)> intermediates(
      sk_X509_new_null(), [](Stack* stack) { sk_X509_free(stack); });
  for (const OwnedCertificate& link : chain) sk_X509_push(intermediates.get(), link.get());
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  if (X509_STORE_CTX_init(context.get(), trusted, chain.front().get(), intermediates.get()) != 1 ||
      X509_STORE_CTX_set_purpose(context.get(), purpose) != 1) {
    return opensslError("cannot check the certificate");
  }
  X509_STORE_CTX_set_time(context.get(), 0, toTimeT(now));
  // As in Go, any certificate of the bundle is an anchor, self-signed or not.
  X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_PARTIAL_CHAIN);
  if (X509_verify_cert(context.get()) == 1) return {};
  ERR_clear_error();
  return Error{fmt::format("the certificate is not trusted: {}",
                           X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get())))};
}

Error noCertificate() {
  return {"there is no PEM certificate"};
}

}  // namespace

std::vector<OwnedCertificate> readCertificates(std::string_view pem) {
  std::vector<OwnedCertificate> certificates;
  const OwnedBio bio = bioOver(pem);
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, nullptr, nullptr)) {
    certificates.emplace_back(next);
  }
  ERR_clear_error();
  return certificates;
}

OwnedKey readPrivateKey(std::string_view pem) {
  const auto noPassword = [](char*, int, int, void*) { return -1; };
  OwnedKey key(PEM_read_bio_PrivateKey(bioOver(pem).get(), nullptr, noPassword, nullptr));
  ERR_clear_error();
  return key;
}

std::string toPem(const X509* certificate) {
  return printed([&](BIO* bio) { PEM_write_bio_X509(bio, certificate); });
}

Error opensslError(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return {fmt::format("{}: {}", what, reason != nullptr ? reason : "OpenSSL gives no reason")};
}

Result<Certificate> makeAuthority(std::string_view commonName, Time now, Duration lifetime) {
  return sign({.commonName = std::string(commonName), .lifetime = lifetime}, nullptr, nullptr, now);
}

Result<Certificate> issueCertificate(const Certificate& authority,
                                     const CertificateRequest& request, Time now) {
  if (const auto usable = checkKeyMatches(authority); !usable) {
    return Error{"the certificate authority cannot be used: " + usable.error().message};
  }
  return sign(request, readCertificates(authority.certificatePem).front().get(),
              readPrivateKey(authority.keyPem).get(), now);
}

Result<KeyPair> makeKeyPair() {
  const OwnedKey key = generateKey();
  if (!key) return opensslError("cannot make a key");
  return KeyPair{printed([&](BIO* bio) { PEM_write_bio_PUBKEY(bio, key.get()); }),
                 privatePem(key.get())};
}

Result<CertificateInfo> inspectCertificate(std::string_view pem) {
  const auto certificates = readCertificates(pem);
  if (certificates.empty()) return noCertificate();
  return describeCertificate(certificates.front().get());
}

std::vector<std::string> splitCertificates(std::string_view bundle) {
  std::vector<std::string> parts;
  for (const OwnedCertificate& part : readCertificates(bundle)) parts.push_back(toPem(part.get()));
  return parts;
}

Result<> checkKeyMatches(const Certificate& certificate) {
  const auto chain = readCertificates(certificate.certificatePem);
  if (chain.empty()) return noCertificate();
  const OwnedKey key = readPrivateKey(certificate.keyPem);
  if (!key) return Error{"there is no PEM private key, or it needs a password"};
  if (X509_check_private_key(chain.front().get(), key.get()) == 1) return {};
  return opensslError("the key does not belong to the certificate");
}

Result<CertificateInfo> verifyChain(std::string_view chain, std::string_view caBundle,
                                    CertificateUse use, Time now) {
  const auto links = readCertificates(chain);
  if (links.empty()) return noCertificate();
  const Owned<X509_STORE, X509_STORE_free> trusted(X509_STORE_new());
  for (const OwnedCertificate& anchor : readCertificates(caBundle)) {
    X509_STORE_add_cert(trusted.get(), anchor.get());
  }
  Result<> verified;
  if (use != CertificateUse::Client) {
    verified = verifyFor(X509_PURPOSE_SSL_SERVER, links, trusted.get(), now);
  }
  if (verified && use != CertificateUse::Server) {
    verified = verifyFor(X509_PURPOSE_SSL_CLIENT, links, trusted.get(), now);
  }
  if (!verified) return verified.error();
  return describeCertificate(links.front().get());
}

}  // namespace muster::net
