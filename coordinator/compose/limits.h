#pragma once

// How large a config may be. docs/hydra.md states these figures.

#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

inline constexpr size_t kMaxFileBytes = size_t{4} << 20;
// Keys and values in a file, in all merged files, and in the resolved config.
inline constexpr size_t kMaxValues = 500'000;
inline constexpr size_t kMaxTextBytes = size_t{32} << 20;
// Levels of maps and lists, of brackets in any expression, and of defaults lists.
inline constexpr int kMaxNesting = 100;
// Interpolations and containers that are being resolved at once.
inline constexpr int kMaxResolutionDepth = 400;
inline constexpr size_t kMaxDefaults = 50'000;
// Bytes in one string that holds an interpolation, or in one override.
inline constexpr size_t kMaxExpressionBytes = size_t{128} << 10;
// Python's own limit on printing an int.
inline constexpr size_t kMaxIntDigits = 4300;

// The error for input that passes one of these limits.
template <typename... Parts>
absl::Status BeyondLimit(const Parts&... parts) {
  return absl::ResourceExhaustedError(absl::StrCat(parts...));
}

struct TreeSize {
  size_t values = 0;
  size_t text_bytes = 0;
  int depth = 0;  // A scalar's is 0.
};
TreeSize Measure(const Value& value);

// Counts what a stage makes, so that no input can multiply itself without bound.
class Budget {
 public:
  absl::Status Spend(size_t values, size_t text_bytes);
  absl::Status SpendOn(const Value& value);

 private:
  size_t values_left_ = kMaxValues;
  size_t text_bytes_left_ = kMaxTextBytes;
};

// Counts one level of recursion while it lives.
class NestingLevel {
 public:
  explicit NestingLevel(int& depth) : depth_(++depth) {}
  NestingLevel(const NestingLevel&) = delete;
  NestingLevel& operator=(const NestingLevel&) = delete;
  ~NestingLevel() { --depth_; }

 private:
  int& depth_;
};

absl::Status CheckNesting(int depth, int limit = kMaxNesting);
absl::Status CheckExpressionSize(size_t bytes);

}  // namespace seedbed::compose
