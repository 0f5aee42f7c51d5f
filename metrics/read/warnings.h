#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace seedbed::metrics {

// Collects problems with files. Reading a file again repeats none, and a file
// that is bad throughout yields only its first few.
class FileWarnings {
 public:
  // `line` is 0 where the problem has none.
  void Add(const std::string& path, int64_t line, const std::string& problem) {
    std::set<std::string>& given = given_[path];
    if (given.size() == kMostForOneFile) return;
    std::string text = absl::StrCat(path, line > 0 ? absl::StrCat(":", line) : "", ": ", problem);
    if (!given.insert(text).second) return;
    if (given.size() == kMostForOneFile) text += " (no more is said of this file)";
    fresh_.push_back(std::move(text));
  }

  std::vector<std::string> Take() { return std::exchange(fresh_, {}); }

 private:
  static constexpr size_t kMostForOneFile = 10;

  std::map<std::string, std::set<std::string>> given_;
  std::vector<std::string> fresh_;
};

}  // namespace seedbed::metrics
