// Amounts as people type and read them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed {

// None of these takes a negative amount.
absl::StatusOr<int64_t> ParseDurationMs(absl::string_view text);  // 30, 0.5, 30s, 5m, 1h30m, 1d
absl::StatusOr<int64_t> ParseBytes(absl::string_view text);       // 512M, 16G, 1.5GiB
absl::StatusOr<int64_t> ParseMillis(absl::string_view text);      // CPUs or GPUs: 0.25 gives 250

std::string FormatDurationMs(int64_t ms);  // 0.4s, 12s, 3m05s, 2h03m, 4d01h
std::string FormatBytes(int64_t bytes);    // 512 MiB, 1.5 GiB
std::string FormatMillis(int64_t millis);  // 250 gives 0.25

// Milliseconds since the Unix epoch.
int64_t NowMs();
std::string FormatTimeMs(int64_t ms);  // 2026-01-02T03:04:05.678Z

}  // namespace seedbed
