#include "metrics/monitor/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/files.h"

namespace seedbed::monitor {
namespace {

void SayOnStderr(absl::string_view prefix, absl::string_view message) {
  WriteAll(STDERR_FILENO, absl::StrCat(prefix, Printable(message), "\n"), "").IgnoreError();
}

}  // namespace

void Journal::Note(const std::string& message) {
  if (!said_.insert(message).second) return;
  Append("INFO", message);
  if (attended_) SayOnStderr("", message);
}

void Journal::Warn(const std::string& message) {
  if (!said_.insert(message).second) return;
  Append("WARNING", message);
  SayOnStderr("warning: ", message);
}

void Journal::Append(absl::string_view level, absl::string_view message) const {
  const absl::StatusOr<Fd> file = OpenFile(path_, O_WRONLY | O_CREAT | O_APPEND);
  if (!file.ok()) return;
  WriteAll(file->get(),
           absl::StrCat(FormatTimeMs(NowMs()), " [", level, "] ", Printable(message), "\n"), path_)
      .IgnoreError();
}

}  // namespace seedbed::monitor
