#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "cli/terminal/console.h"
#include "cli/terminal/line_splitter.h"
#include "common/run/roster.h"
#include "common/rundir/log_tail.h"

namespace seedbed::follow {

// Where to start in a task's logs, by node rank. A node that has no entry starts at the beginning.
struct NodeOffsets {
  int64_t out = 0;
  int64_t err = 0;
};
using LogOffsets = std::vector<NodeOffsets>;

// Where each log's last `lines` lines start, looking back at most `max_bytes`.
LogOffsets LastLinesOf(const pb::Task& task, int lines, int64_t max_bytes);

// Copies tasks' logs to the console as they grow, each to the stream that it came from. It reads
// nothing that the console has no room for, and looks at a quiet log less and less often.
class LogFeed {
 public:
  struct Options {
    // The first node's bytes as they are. Other nodes' lines, prefixed, then go to standard error.
    bool raw = false;
    // Never skip. Otherwise a log is read at a bounded rate, and one that runs far ahead of that
    // is shown in glimpses, with a note of what was passed over.
    bool lossless = false;
    bool all_to_stderr = false;
  };

  LogFeed(Console& console, Options options) : console_(console), options_(options) {}

  // Starts on the logs of all a task's nodes, unless it has already.
  void Open(const pb::Task& task, const LogOffsets& offsets, bool with_stdout = true);
  // Prints `note` on standard error, after what the task has written so far.
  void Annotate(int task, const std::string& note);
  // Reads the task's logs to their end, then forgets it.
  void Close(int task);
  void CloseAll();

  // Does what is due, and returns the SteadyMs() at which more will be, or kNever. What waits for
  // the console is not due: its Wake() calls for another poll.
  int64_t Poll(int64_t now_ms);
  bool empty() const { return open_.empty() && closing_.empty(); }

 private:
  struct Log {
    LogTail tail;
    Stream stream;
    // Empty if it is copied raw.
    std::string prefix;
    LineSplitter lines;
  };
  struct Source {
    std::vector<Log> logs;
    std::string notes;
    int64_t due_ms = 0;
    int64_t active_at_ms = 0;
  };

  Log MakeLog(const pb::Task& task, int rank, int64_t offset, Stream stream) const;
  LogTail::Chunk Copy(Log& log);
  void PrintLine(const Log& log, absl::string_view line);
  bool HasRoom(const Source& source);
  void PollOpen(Source& source, int64_t now_ms);
  bool PollClosing(Source& source);

  Console& console_;
  const Options options_;
  std::map<int, Source> open_;
  std::deque<Source> closing_;
};

}  // namespace seedbed::follow
