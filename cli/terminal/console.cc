#include "cli/terminal/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "cli/terminal/print.h"
#include "common/base/clock.h"
#include "common/base/table.h"

namespace seedbed::follow {
namespace {

constexpr size_t kBacklogBytes = size_t{256} << 10;
constexpr absl::string_view kEraseBelow = "\r\x1b[J";

bool InBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

// Writes to one descriptor, on a thread that starts with the first text.
class Console::Writer : public std::enable_shared_from_this<Writer> {
 public:
  explicit Writer(int fd) : fd_(fd) {}

  void Add(absl::string_view text) {
    if (text.empty()) return;
    {
      const std::lock_guard lock(mutex_);
      queued_.append(text.data(), text.size());
      if (unwritten_ == 0) moved_at_ms_ = SteadyMs();
      unwritten_ += text.size();
    }
    changed_.notify_one();
    if (!std::exchange(started_, true)) std::thread(&Writer::Run, shared_from_this()).detach();
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  size_t unwritten() const { return unwritten_; }
  int64_t moved_at_ms() const { return moved_at_ms_; }
  bool broken() const { return broken_; }

  // Whether more than `bytes` are unwritten. If so, the next write calls Signals::Wake().
  bool HasMoreThan(size_t bytes) {
    if (unwritten_ <= bytes) return false;
    awaited_ = true;
    return unwritten_ > bytes;
  }

 private:
  void Run() {
    for (std::string text; Take(&text);) {
      for (absl::string_view rest = text; !rest.empty();) {
        const size_t done = WriteSome(rest.substr(0, size_t{16} << 10));
        rest.remove_prefix(done);
        if (done > 0) moved_at_ms_ = SteadyMs();
        unwritten_ -= done;
        if (awaited_.exchange(false)) Signals::Wake();
      }
    }
  }

  bool Take(std::string* text) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !queued_.empty(); });
    *text = std::exchange(queued_, {});
    return !closed_;
  }

  // Returns how many bytes are dealt with. Text that the stream refuses is dropped.
  size_t WriteSome(absl::string_view text) {
    const ssize_t written = write(fd_, text.data(), text.size());
    if (written >= 0) return written;
    if (errno != EAGAIN && errno != EINTR) {
      if (fd_ == STDOUT_FILENO) NoteLostOutput();
      if (errno == EPIPE && !broken_.exchange(true)) Signals::Wake();
      return text.size();
    }
    pollfd writable = {.fd = fd_, .events = POLLOUT};
    poll(&writable, 1, -1);
    return 0;
  }

  const int fd_;
  bool started_ = false;
  std::atomic<size_t> unwritten_ = 0;
  std::atomic<int64_t> moved_at_ms_ = 0;
  std::atomic<bool> awaited_ = false;
  std::atomic<bool> broken_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string queued_;
  bool closed_ = false;
};

Console::Console()
    : out_style_(Style::Of(STDOUT_FILENO)),
      err_style_(Style::Of(STDERR_FILENO)),
      err_(std::make_shared<Writer>(STDERR_FILENO)) {
  struct stat out = {};
  struct stat err = {};
  const bool same = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                    out.st_dev == err.st_dev && out.st_ino == err.st_ino;
  out_ = same ? err_ : std::make_shared<Writer>(STDOUT_FILENO);
  can_show_table_ = err_style_.terminal && !S_ISFIFO(out.st_mode) && !S_ISSOCK(out.st_mode);
}

Console::~Console() {
  out_->Close();
  err_->Close();
}

ScreenSize Console::size() const {
  winsize window = {};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0) return {};
  return {.columns = window.ws_col, .rows = window.ws_row};
}

void Console::Print(Stream stream, absl::string_view text) {
  absl::StrAppend(&WriterOf(stream) == err_.get() ? &err_text_ : &out_text_, text);
}

// The cursor is left on a blank line above the table. From there the table can be erased without
// knowing its height, which changes when the window is resized.
std::string Console::TableFrame() const {
  if (table_.empty() || InBackground()) return "";
  const ScreenSize screen = size();
  const size_t height = std::min(table_.size(), std::max<size_t>(screen.rows, 3) - 2);
  std::string frame = "\r\x1b[K\x1b[?7l";  // No wrapping, in case a width was misjudged.
  for (size_t i = 0; i < height; ++i) {
    absl::StrAppend(&frame, "\r\n", Shorten(table_[i], screen.columns - 1), "\x1b[K");
  }
  return absl::StrCat(frame, "\x1b[J\x1b[?7h\r\x1b[", height, "A");
}

void Console::Flush() {
  out_->Add(std::exchange(out_text_, {}));
  std::string text = std::exchange(err_text_, {});
  // The table is not redrawn while the terminal has yet to take earlier text.
  if (text.empty() && !table_.empty() && err_->unwritten() > 0) return;
  std::string frame = TableFrame();
  if (text.empty() && frame == shown_frame_) return;
  const bool erase = !shown_frame_.empty() && (!text.empty() || frame.empty());
  err_->Add(absl::StrCat(erase ? kEraseBelow : "", text, frame));
  shown_frame_ = std::move(frame);
}

bool Console::Backlogged(Stream stream) {
  if (out_text_.size() + err_text_.size() > kBacklogBytes) Flush();
  return WriterOf(stream).HasMoreThan(kBacklogBytes);
}

bool Console::OutputClosed() const { return out_->broken(); }

int Console::Drain(Signals& signals, int64_t patience_ms) {
  Flush();
  for (Writer* writer : {out_.get(), err_.get()}) {
    while (writer->HasMoreThan(0)) {
      const int64_t left_ms = writer->moved_at_ms() + patience_ms - SteadyMs();
      if (patience_ms >= 0 && left_ms <= 0) break;
      const int signal = signals.Wait(patience_ms < 0 ? -1 : left_ms);
      if (AsksToEnd(signal)) return signal;
    }
  }
  return 0;
}

}  // namespace seedbed::follow
