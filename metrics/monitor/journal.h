#pragma once

#include <set>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace seedbed::monitor {

// What the monitor says: all of it in metrics.log, and some on standard error.
// A failed write is ignored.
class Journal {
 public:
  // `attended` means that a person started the monitor, rather than a run.
  Journal(std::string path, bool attended) : path_(std::move(path)), attended_(attended) {}

  // Writes to metrics.log only.
  void Record(absl::string_view message) const { Append("INFO", message); }
  // Writes each message once, and to standard error too if `attended`.
  void Note(const std::string& message);
  // Writes each message once, to both.
  void Warn(const std::string& message);

 private:
  void Append(absl::string_view level, absl::string_view message) const;

  std::string path_;
  bool attended_;
  std::set<std::string> said_;
};

}  // namespace seedbed::monitor
