// Notes that a full disk has cut standard output short, so that the command can fail.
#pragma once

#include <atomic>
#include <cerrno>

namespace seedbed {

// The errno of a write to standard output for which there was no room, or 0.
inline std::atomic<int> lost_output_error = 0;

// Call with errno as a failed write to standard output left it. A reader that has gone is no loss.
inline void NoteLostOutput() {
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) lost_output_error = errno;
}

}  // namespace seedbed
