#include "cli/terminal/reading_note.h"

#include <cstddef>

#include "cli/terminal/print.h"

namespace seedbed {
namespace {

constexpr int64_t kFirstReadingNoteMs = 2'000;
constexpr int64_t kReadingNoteIntervalMs = 10'000;

}  // namespace

ReadingNote::ReadingNote() { SayAfter(kFirstReadingNoteMs); }

void ReadingNote::Stop() { timer_.Close(/*timeout_ms=*/0); }

void ReadingNote::SayAfter(int64_t delay_ms) {
  timer_.Schedule("note", delay_ms, [this] {
    const size_t done = progress_.done;
    const size_t total = progress_.total;
    if (total == 0) {
      PrintMessage("reading the run's record");
    } else if (done < total) {
      PrintMessage("reading metrics: ", done, " of ", total, " seeds so far");
    }
    SayAfter(kReadingNoteIntervalMs);
  });
}

}  // namespace seedbed
