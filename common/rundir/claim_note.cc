#include "common/rundir/claim_note.h"

#include <fcntl.h>
#include <unistd.h>

#include <ctime>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/identity.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

int64_t BootedAtMs() {
  timespec up = {};
  clock_gettime(CLOCK_BOOTTIME, &up);
  return NowMs() - (up.tv_sec * 1000) - (up.tv_nsec / 1'000'000);
}

}  // namespace

ClaimNote ClaimNote::Make(const std::string& run_dir, int generation, bool serving) {
  return {.host = HostName(),
          .boot_id = BootId(),
          .inode = IdentityOf(JoinPath(run_dir, kPrivateFolder)),
          .generation = generation,
          .serving = serving};
}

std::optional<ClaimNote> ClaimNote::Parse(absl::string_view text) {
  // The rest of a longer note may follow the line.
  const std::vector<std::string> fields = absl::StrSplit(text.substr(0, text.find('\n')), '\t');
  if (fields.size() < 6) return std::nullopt;
  ClaimNote note = {.host = fields[0], .boot_id = fields[1], .serving = fields[5] == "1"};
  const bool whole = absl::SimpleAtoi(fields[2], &note.renewed_at_ms) &&
                     absl::SimpleAtoi(fields[3], &note.inode) &&
                     absl::SimpleAtoi(fields[4], &note.generation);
  return whole ? std::optional(note) : std::nullopt;
}

std::string ClaimNote::Text() const {
  return absl::StrCat(host, "\t", boot_id, "\t", renewed_at_ms, "\t", inode, "\t", generation, "\t",
                      serving ? "1" : "0", "\n");
}

absl::Status ClaimNote::Renew(const Fd& claim) {
  renewed_at_ms = NowMs();
  const std::string text = Text();
  // Closing any copy of the descriptor sends the data to an NFS server.
  if (pwrite(claim.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      close(fcntl(claim.get(), F_DUPFD_CLOEXEC, 0)) != 0) {
    return ErrnoError("write", "the run directory's lock file");
  }
  return absl::OkStatus();
}

bool ClaimNote::IsFromThisMachine() const {
  // A namesake that lives has renewed its note since this machine booted.
  return host == HostName() && (boot_id == BootId() || renewed_at_ms < BootedAtMs());
}

}  // namespace seedbed
