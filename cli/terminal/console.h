// Standard output and standard error for a follower, which must never wait on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "cli/terminal/signals.h"
#include "cli/terminal/style.h"

namespace seedbed::follow {

enum class Stream : uint8_t { kOut, kErr };

struct ScreenSize {
  size_t columns = 80;
  size_t rows = 24;
};

// Threads of its own do the writing, and are abandoned if they are stuck when it is destroyed. A
// closed stream swallows its text. On a terminal, a table can be kept below the scrolling text.
// Not thread-safe.
class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  const Style& style(Stream stream) const {
    return stream == Stream::kOut ? out_style_ : err_style_;
  }
  // Whether standard error is a terminal that standard output cannot reach by a detour, such as
  // `| tee`, so that a table would stay whole.
  bool can_show_table() const { return can_show_table_; }
  ScreenSize size() const;

  // Both take effect at Flush(). While there is a table, `text` must be whole lines.
  void Print(Stream stream, absl::string_view text);
  void SetTable(std::vector<std::string> lines) { table_ = std::move(lines); }
  void Flush();

  // Whether so much is unwritten that the caller should hold back what can wait. If so,
  // Signals::Wake() is called when that changes.
  bool Backlogged(Stream stream);
  // Whether a write has found that standard output's reader is gone.
  bool OutputClosed() const;

  // Flushes, and waits until all is written. Gives up at a signal that asks to stop, and on a
  // stream that has taken nothing for `patience_ms`, unless that is negative. Returns the signal,
  // or 0.
  int Drain(Signals& signals, int64_t patience_ms);

 private:
  class Writer;
  Writer& WriterOf(Stream stream) { return stream == Stream::kOut ? *out_ : *err_; }
  std::string TableFrame() const;

  const Style out_style_;
  const Style err_style_;
  bool can_show_table_ = false;
  // One writer serves both streams if they are one file, which keeps their text in order.
  std::shared_ptr<Writer> out_;
  std::shared_ptr<Writer> err_;
  std::string out_text_;
  std::string err_text_;
  std::vector<std::string> table_;
  // What the screen has below the cursor.
  std::string shown_frame_;
};

}  // namespace seedbed::follow
