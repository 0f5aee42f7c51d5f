#pragma once

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace seedbed::follow {

// Turns any bytes, in any pieces, into the lines that a terminal would be left showing, in bounded
// memory. Lines are valid UTF-8 with no control character but tab. Text that a carriage return or
// a cursor-up is about to overwrite is dropped.
class LineSplitter {
 public:
  // The rest of a longer line is dropped, and " [...]" stands for it.
  static constexpr size_t kMaxLineBytes = size_t{16} << 10;
  using Sink = absl::FunctionRef<void(absl::string_view line)>;

  void Feed(absl::string_view bytes, Sink sink);
  // Gives out a last line that has no end.
  void Finish(Sink sink);
  // Bytes were skipped: drops everything up to the next line end or carriage return.
  void Resynchronize();

 private:
  void Append(absl::string_view text);
  void Redraw();
  void EndLine(Sink sink);

  std::string line_;
  bool too_long_ = false;
  bool after_return_ = false;
  bool redrawn_ = false;
  bool torn_ = false;
};

}  // namespace seedbed::follow
