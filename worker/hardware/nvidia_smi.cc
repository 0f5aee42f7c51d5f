#include "worker/hardware/nvidia_smi.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/subprocess.h"

namespace seedbed {
namespace {

// Without persistence mode, waking eight cards takes seconds.
constexpr int64_t kSmiDeadlineMs = 15'000;
constexpr char kCsvFormat[] = "--format=csv,noheader,nounits";

std::string FirstLine(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  return Printable(text.substr(0, std::min<size_t>(text.find('\n'), 300)));
}

absl::StatusOr<std::string> RunSmi(std::vector<std::string> args) {
  args.insert(args.begin(), "nvidia-smi");
  const int64_t deadline_ms =
      ParseDurationMs(GetEnv("SEEDBED_NVIDIA_SMI_TIMEOUT").value_or("")).value_or(kSmiDeadlineMs);
  ASSIGN_OR_RETURN(const ProcessResult result, RunProcess({.args = args}, deadline_ms));
  if (result.exit_code == 0) return result.out;
  // It prints most of its errors on standard output.
  return absl::FailedPreconditionError(
      absl::StrCat("nvidia-smi exited with status ", result.exit_code, " (",
                   FirstLine(absl::StrCat(result.err, "\n", result.out)), ")"));
}

// The lines that have that many fields. The last field may have commas in it.
std::vector<std::vector<std::string>> CsvRows(absl::string_view text, int fields) {
  std::vector<std::vector<std::string>> rows;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    std::vector<std::string> row = absl::StrSplit(line, absl::MaxSplits(',', fields - 1));
    for (std::string& field : row) field = Printable(absl::StripAsciiWhitespace(field));
    if (std::ssize(row) == fields) rows.push_back(std::move(row));
  }
  return rows;
}

// Nothing for "[N/A]", "[Not Supported]", "[Insufficient Permissions]" and the like.
std::optional<int64_t> SmiNumber(absl::string_view field, int64_t unit = 1) {
  uint32_t number = 0;
  return absl::SimpleAtoi(field, &number) ? std::optional(number * unit) : std::nullopt;
}

constexpr int64_t kMebibyte = 1 << 20;

}  // namespace

absl::StatusOr<std::vector<Card>> QueryCards() {
  ASSIGN_OR_RETURN(
      const std::string text,
      RunSmi({"--query-gpu=index,uuid,memory.total,memory.free,utilization.gpu,name", kCsvFormat}));
  std::vector<Card> cards;
  for (const std::vector<std::string>& row : CsvRows(text, 6)) {
    if (!SmiNumber(row[0])) continue;
    cards.push_back({.index = row[0],
                     .uuid = absl::StartsWith(row[1], "GPU-") ? row[1] : "",
                     .model = row[5],
                     .memory_bytes = SmiNumber(row[2], kMebibyte),
                     .free_memory_bytes = SmiNumber(row[3], kMebibyte),
                     .utilization_percent = SmiNumber(row[4])});
  }
  if (!cards.empty()) return cards;
  return absl::FailedPreconditionError(
      absl::StrCat("nvidia-smi listed no GPU (it printed '", FirstLine(text), "')"));
}

absl::StatusOr<std::vector<MigDevice>> QueryMigDevices() {
  ASSIGN_OR_RETURN(const std::string text, RunSmi({"-L"}));
  // GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-...)
  //   MIG 1g.5gb      Device  0: (UUID: MIG-...)
  std::vector<MigDevice> devices;
  std::string card_uuid;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<std::string> words =
        absl::StrSplit(Printable(line), absl::ByAnyChar(" ()"), absl::SkipEmpty());
    if (words.size() < 4 || words[words.size() - 2] != "UUID:") continue;
    if (words[0] == "GPU") card_uuid = words.back();
    if (words[0] == "MIG") devices.push_back({card_uuid, words.back(), words[1]});
  }
  return devices;
}

absl::StatusOr<std::map<int, int64_t>> QueryMemoryBytesByPid() {
  ASSIGN_OR_RETURN(const std::string text,
                   RunSmi({"--query-compute-apps=pid,used_memory", kCsvFormat}));
  std::map<int, int64_t> bytes_by_pid;
  for (const std::vector<std::string>& row : CsvRows(text, 2)) {
    const std::optional<int64_t> bytes = SmiNumber(row[1], kMebibyte);
    if (int pid = 0; bytes && absl::SimpleAtoi(row[0], &pid)) bytes_by_pid[pid] += *bytes;
  }
  return bytes_by_pid;
}

}  // namespace seedbed
