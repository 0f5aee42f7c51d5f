#include "cli/terminal/print.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "common/os/files.h"

namespace seedbed {

static std::atomic<int> lost_output_error = 0;

void PrintResult(absl::string_view text) {
  if (!WriteAll(STDOUT_FILENO, text, "").ok()) NoteLostOutput();
}

void PrintNote(absl::string_view text) { WriteAll(STDERR_FILENO, text, "").IgnoreError(); }

void NoteLostOutput() {
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) lost_output_error = errno;
}

int LostOutputError() { return lost_output_error; }

}  // namespace seedbed
