#include "common/code/digest.h"

// The EVP interface that replaces these calls takes milliseconds and megabytes to set up.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <cstdint>
#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/os/file_system.h"

namespace seedbed {
namespace {

class BlobDigest {
 public:
  explicit BlobDigest(int64_t bytes) {
    SHA1_Init(&context_);
    Add(absl::StrCat("blob ", bytes) + '\0');
  }

  void Add(absl::string_view bytes) { SHA1_Update(&context_, bytes.data(), bytes.size()); }

  std::string Finish() {
    std::string sum(SHA_DIGEST_LENGTH, '\0');
    SHA1_Final(reinterpret_cast<unsigned char*>(sum.data()), &context_);
    return absl::BytesToHexString(sum);
  }

 private:
  SHA_CTX context_;
};

}  // namespace

std::string DigestOf(absl::string_view bytes) {
  BlobDigest digest(std::ssize(bytes));
  digest.Add(bytes);
  return digest.Finish();
}

absl::StatusOr<std::string> DigestOfFile(const std::string& path) {
  constexpr int64_t kBlockBytes = 256 << 10;
  ASSIGN_OR_RETURN(const std::unique_ptr<ReadableFile> file, FileSystem::Real().OpenOutput(path));
  const int64_t size = file->stamp().bytes;
  BlobDigest digest(size);
  std::string block;
  for (int64_t at = 0; at < size; at += kBlockBytes) {
    block.clear();
    RETURN_IF_ERROR(file->Read(at, std::min(kBlockBytes, size - at), &block));
    digest.Add(block);
  }
  return digest.Finish();
}

}  // namespace seedbed
