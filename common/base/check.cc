#include "common/base/check.h"

#include <cstdio>
#include <cstdlib>

#include "common/base/version.h"

namespace seedbed {

void FailCheck(const char* file, int line, const char* condition, const std::string& detail) {
  // Not through the log, whose lock a forked child may find held.
  std::fprintf(stderr, "seedbed: a bug in seedbed %s; please report this: %s:%d: CHECK(%s) %s\n",
               Version().c_str(), file, line, condition, detail.c_str());
  std::abort();
}

}  // namespace seedbed
