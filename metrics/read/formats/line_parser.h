#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "metrics/read/formats/parsers.h"

namespace seedbed::metrics {

// What the text formats share: cutting bytes into numbered lines, a byte order
// mark, and a bound on a line's length.
class LineParser : public Parser {
 public:
  size_t Parse(absl::string_view bytes) final;
  bool Finish(absl::string_view rest, bool whole) final;

 protected:
  struct Syntax {
    size_t max_line_bytes = size_t{16} << 20;
    bool carriage_return_ends_line = false;
    bool quiet = false;  // Most of the file is not metrics, so skipping needs no warning.
  };

  LineParser(RecordSink& sink, Syntax syntax) : sink_(sink), syntax_(syntax) {}

  // `line` is not empty, and lacks its line end.
  virtual void ParseLine(absl::string_view line) = 0;

  // Decides on a last line that has no line end; returns whether to parse it.
  virtual bool AcceptsUnended(absl::string_view line, bool whole) = 0;

  RecordSink& sink() { return sink_; }
  int64_t line_number() const { return line_number_; }
  // The lines that a terminal would draw over one another, parted by CR alone, have the same row.
  int64_t terminal_row() const { return terminal_row_; }
  void Warn(std::string problem);

 private:
  // Refuses a UTF-16 file, whose lines cannot be found, or skipped to, byte by byte.
  std::string DecodeFirstLine(absl::string_view bytes);
  void TakeLine(absl::string_view line);

  RecordSink& sink_;
  Syntax syntax_;
  int64_t line_number_ = 1;
  int64_t terminal_row_ = 1;
  bool after_carriage_return_ = false;
  bool in_long_line_ = false;
  bool refused_ = false;
};

}  // namespace seedbed::metrics
