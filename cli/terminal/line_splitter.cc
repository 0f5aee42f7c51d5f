#include "cli/terminal/line_splitter.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"

namespace seedbed::follow {
namespace {

// The cursor-up sequence, by which tqdm returns from a nested bar.
constexpr absl::string_view kCursorUp = "\x1b[A";

void MakePrintable(std::string* line) {
  const auto plain = [](char c) { return (c >= ' ' && c <= '~') || c == '\t'; };
  if (std::all_of(line->begin(), line->end(), plain)) return;
  *line = absl::StrJoin(absl::StrSplit(*line, '\t'), "\t",
                        [](std::string* out, absl::string_view part) { *out += Printable(part); });
}

}  // namespace

void LineSplitter::Feed(absl::string_view bytes, Sink sink) {
  while (!bytes.empty()) {
    const auto* end =
        std::find_if(bytes.begin(), bytes.end(), [](char c) { return c == '\n' || c == '\r'; });
    Append(bytes.substr(0, end - bytes.begin()));
    if (end == bytes.end()) break;
    if (*end == '\n') {
      EndLine(sink);
    } else {
      after_return_ = true;
    }
    torn_ = false;
    bytes.remove_prefix(end - bytes.begin() + 1);
  }
}

void LineSplitter::Finish(Sink sink) {
  if (!line_.empty()) EndLine(sink);
}

void LineSplitter::Resynchronize() {
  Redraw();
  torn_ = true;
}

void LineSplitter::Append(absl::string_view text) {
  if (text.empty() || torn_) return;
  if (after_return_) Redraw();
  const size_t room = kMaxLineBytes - line_.size();
  too_long_ |= text.size() > room;
  line_.append(text.data(), std::min(text.size(), room));
}

void LineSplitter::Redraw() {
  line_.clear();
  too_long_ = after_return_ = false;
  redrawn_ = true;
}

void LineSplitter::EndLine(Sink sink) {
  if (absl::EndsWith(line_, kCursorUp)) Redraw();
  MakePrintable(&line_);
  if (too_long_) line_ += " [...]";
  if (!redrawn_ || !absl::StripAsciiWhitespace(line_).empty()) sink(line_);
  Redraw();
  redrawn_ = false;
}

}  // namespace seedbed::follow
