// Assertions, for what must hold unless seedbed itself is wrong. They are on in every build. Input,
// files and peers are never CHECKed: their faults are an absl::Status.
#pragma once

#include "absl/strings/str_cat.h"

// Aborts unless `condition` holds. Any further arguments go to absl::StrCat, and only on failure.
#define CHECK(condition, ...)                                                               \
  do {                                                                                      \
    if (!(condition)) [[unlikely]] {                                                        \
      ::seedbed::FailCheck(__FILE_NAME__, __LINE__, #condition, absl::StrCat(__VA_ARGS__)); \
    }                                                                                       \
  } while (false)

namespace seedbed {

[[noreturn]] void FailCheck(const char* file, int line, const char* condition,
                            const std::string& detail);

}  // namespace seedbed
