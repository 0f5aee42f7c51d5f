#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/rundir/layout.h"
#include "metrics/read/read_options.h"
#include "metrics/read/series.h"

namespace seedbed::metrics {

// What the caller knows about the trainer when it polls.
enum class Writer : uint8_t {
  kRunning,
  // This is the last poll: it trusts no cached file attributes, and warns of
  // what is still half written.
  kGone,
  // As kGone, and it exited well, so a last line needs no line end.
  kSucceeded,
};

Writer WriterOf(const pb::Task& task);

// Follows one seed's metrics, in whatever format its trainer writes them, as
// files appear, grow and are rewritten. It holds no file open between polls.
// Not thread-safe.
class SeedMetrics {
 public:
  explicit SeedMetrics(TaskFiles files, ReadOptions options = {});
  SeedMetrics(SeedMetrics&&) noexcept;
  SeedMetrics& operator=(SeedMetrics&&) noexcept;
  ~SeedMetrics();

  // Reads what is new, and returns whether any series changed. When nothing
  // did, it costs one stat() for each known file and folder. It never fails:
  // what cannot be read becomes a warning.
  bool Poll(Writer writer = Writer::kRunning);

  // Valid until the next Poll(). With `keys`, it may also hold the epoch and
  // losses that were logged together with them.
  const SeriesMap& series() const;

  // Null if the seed has not logged `key`. Valid until the next Poll().
  const Series* Find(absl::string_view key) const;

  // The key to show where there is room for one: the first of `keys` that has
  // a value, else the most interesting. Empty if there is only bookkeeping.
  std::string HeadlineKey() const;

  // Every key met so far, kept or not.
  std::vector<std::string> KeysSeen() const;

  // How often the step went back, which is taken for a resume.
  int rewinds() const;

  // Whether starting afresh would cost no more than polling again, so that a
  // caller with very many seeds need not keep this object.
  bool IsBlank() const;

  // Problems met since the last call. Each is given once, and names its file.
  std::vector<std::string> TakeWarnings();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace seedbed::metrics
