// A daemon's log: time-stamped lines on standard error. Any thread may write.
#pragma once

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace seedbed {

enum class LogLevel { kInfo, kWarning, kError };

// Control characters in `message` are dropped.
void Log(LogLevel level, absl::string_view message);

// For a process whose standard error is a file that may hang. From then on another thread does the
// writing, and lines that would pile up are dropped. EndBackgroundLog gives it a moment to finish.
void StartBackgroundLog();
void EndBackgroundLog();

template <typename... Parts>
void LogInfo(const Parts&... parts) {
  Log(LogLevel::kInfo, absl::StrCat(parts...));
}
template <typename... Parts>
void LogWarning(const Parts&... parts) {
  Log(LogLevel::kWarning, absl::StrCat(parts...));
}
template <typename... Parts>
void LogError(const Parts&... parts) {
  Log(LogLevel::kError, absl::StrCat(parts...));
}

}  // namespace seedbed
