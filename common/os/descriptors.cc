#include "common/os/descriptors.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace seedbed {
namespace {

void CloseFromTo(int first, int last) {
  if (first > last) return;
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, last, 0) == 0) return;
#endif
  // Before Linux 5.9. A container's limit may be a billion, and descriptors are numbered from 0 up.
  const int limit = std::min(getdtablesize(), 1 << 16);
  for (int fd = first; fd <= last && fd < limit; ++fd) close(fd);
}

}  // namespace

void CloseDescriptorsExcept(std::vector<int> kept) {
  std::sort(kept.begin(), kept.end());
  int next = STDERR_FILENO + 1;
  for (const int fd : kept) {
    CloseFromTo(next, fd - 1);
    next = std::max(next, fd + 1);
  }
  CloseFromTo(next, INT_MAX);
}

int OpenNull() {
  const int null = open("/dev/null", O_RDWR);
  return null >= 0 ? null : memfd_create("null", 0);
}

void DropStandardStreams() {
  const int null = OpenNull();
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) dup2(null, fd);
  if (null > STDERR_FILENO) close(null);
}

}  // namespace seedbed
