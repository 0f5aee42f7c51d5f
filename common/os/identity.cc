#include "common/os/identity.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/waiting.h"

namespace seedbed {

uint64_t IdentityOf(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  struct statx info = {};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &info) != 0) return 0;
  if ((info.stx_mask & STATX_BTIME) == 0) return info.stx_ino;
  const auto born_s = static_cast<uint64_t>(info.stx_btime.tv_sec);
  return info.stx_ino ^ ((born_s * 1'000'000'000) + info.stx_btime.tv_nsec);
}

}  // namespace seedbed
