#include "coordinator/http/sign_in.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"

namespace seedbed::http {
namespace {

constexpr int64_t kCodeLifeMs = kSignInMinutes * 60'000;
constexpr size_t kSignatureBytes = 16;

// "TIME.NONCE.SIGNATURE" for "TIME.NONCE"; empty if OpenSSL fails.
std::string Signed(absl::string_view claim, absl::string_view token) {
  unsigned char digest[EVP_MAX_MD_SIZE];
  if (HMAC(EVP_sha256(), token.data(), static_cast<int>(token.size()),
           reinterpret_cast<const unsigned char*>(claim.data()), claim.size(), digest,
           nullptr) == nullptr) {
    return "";
  }
  return absl::StrCat(claim, ".",
                      absl::BytesToHexString({reinterpret_cast<char*>(digest), kSignatureBytes}));
}

bool IsSignedWith(absl::string_view code, absl::string_view token) {
  const std::string expected = Signed(code.substr(0, code.rfind('.')), token);
  return !code.empty() && code.size() == expected.size() &&
         CRYPTO_memcmp(code.data(), expected.data(), code.size()) == 0;
}

}  // namespace

std::string SignInCode(absl::string_view token) {
  return Signed(absl::StrCat(NowMs(), ".", RandomId(4)), token);
}

std::string SignInLink(absl::string_view url, absl::string_view token) {
  // A browser sends no fragment, so no proxy logs the code.
  return absl::StrCat(url, "/#code=", SignInCode(token));
}

absl::Status SignInCodes::Redeem(absl::string_view code) {
  int64_t made_at_ms = 0;
  if (!(IsSignedWith(code, credentials_.token) || IsSignedWith(code, credentials_.read_token)) ||
      !absl::SimpleAtoi(code.substr(0, code.find('.')), &made_at_ms)) {
    return absl::UnauthenticatedError("this link is cut short, or is for another dashboard");
  }
  const int64_t now_ms = NowMs();
  if (made_at_ms < started_at_ms_ || std::abs(now_ms - made_at_ms) > kCodeLifeMs) {
    return absl::UnauthenticatedError("this link has expired");
  }
  std::erase_if(used_, [&](const auto& old) { return now_ms - old.second > kCodeLifeMs; });
  if (!used_.emplace(std::string(code), made_at_ms).second) {
    return absl::UnauthenticatedError("this link has been used");
  }
  return absl::OkStatus();
}

}  // namespace seedbed::http
