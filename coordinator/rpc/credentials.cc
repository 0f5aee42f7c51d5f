#include "coordinator/rpc/credentials.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/rpc/access.h"

namespace seedbed {
namespace {

constexpr size_t kTokenLength = 40;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename Write>
std::string ToPem(Write write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  char* data = nullptr;
  const long size = write(memory.get()) == 1 ? BIO_get_mem_data(memory.get(), &data) : 0;
  return size > 0 ? std::string(data, size) : "";
}

bool AddExtension(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()),
                                        X509_EXTENSION_free);
  return extension != nullptr && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool SelfSign(X509* certificate, EVP_PKEY* key) {
  // Each certificate gets a name of its own, since a trust store tells them apart by name.
  const std::string common_name = absl::StrCat(kCertificateName, " ", RandomId());
  X509_NAME* name = X509_get_subject_name(certificate);
  // The other host names are for browsers and curl. The dates allow for any clock.
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") == 1 &&
         ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1 &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                    reinterpret_cast<const unsigned char*>(common_name.c_str()), -1,
                                    -1, 0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 && X509_set_pubkey(certificate, key) == 1 &&
         AddExtension(certificate, NID_subject_alt_name,
                      absl::StrCat("DNS:", kCertificateName,
                                   ",DNS:localhost,IP:127.0.0.1,DNS:", HostName())) &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

bool Bears(absl::string_view authorization, const std::string& secret) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) return false;
  const absl::string_view given = authorization.substr(kScheme.size());
  return !secret.empty() && given.size() == secret.size() &&
         CRYPTO_memcmp(given.data(), secret.data(), secret.size()) == 0;
}

}  // namespace

Credentials Credentials::Plain() { return {RandomId(kTokenLength), RandomId(kTokenLength)}; }

absl::StatusOr<Credentials> Credentials::Generate() {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> x509(X509_new(), X509_free);
  Credentials made = Plain();
  if (key != nullptr && x509 != nullptr && SelfSign(x509.get(), key.get())) {
    made.certificate = ToPem([&](BIO* out) { return PEM_write_bio_X509(out, x509.get()); });
    made.private_key = ToPem([&](BIO* out) {
      return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
  }
  if (made.certificate.empty() || made.private_key.empty()) {
    return absl::InternalError("OpenSSL could not make a P-256 certificate; check OPENSSL_CONF");
  }
  return made;
}

absl::StatusOr<Credentials> Credentials::Load(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 1 << 20));
  const Json json = Json::Parse(text).value_or(Json());
  Credentials loaded{json["token"].as_string(), json["read_token"].as_string(),
                     json["private_key"].as_string(), json["certificate"].as_string()};
  if (loaded.token.empty() || loaded.read_token.empty() || loaded.private_key.empty() ||
      loaded.certificate.empty()) {
    return Invalid(path, " is damaged; start the coordinator with --rotate-credentials");
  }
  return loaded;
}

absl::Status Credentials::Save(const std::string& path) const {
  const Json json = Json::Object{{"token", token},
                                 {"read_token", read_token},
                                 {"private_key", private_key},
                                 {"certificate", certificate}};
  return WriteFileAtomically(path, json.Dump({.pretty = true}) + "\n",
                             {.mode = 0600, .sync = true});
}

Role Credentials::RoleOf(absl::string_view authorization) const {
  const bool owner = Bears(authorization, token);
  const bool reader = Bears(authorization, read_token);
  return owner ? Role::kOwner : reader ? Role::kReader : Role::kNone;
}

std::string Credentials::GuestToken() const {
  const std::string text = "guest of " + token;
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest), kTokenLength / 2});
}

bool Credentials::IsGuest(absl::string_view authorization) const {
  return !token.empty() && Bears(authorization, GuestToken());
}

}  // namespace seedbed
