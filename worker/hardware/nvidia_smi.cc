// The GpuDriver that asks nvidia-smi, with a deadline.

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/os/environment.h"
#include "common/os/subprocess.h"
#include "worker/hardware/gpu_driver.h"

namespace seedbed {
namespace {

// Without persistence mode, waking eight cards takes seconds.
constexpr int64_t kSmiDeadlineMs = 15'000;
constexpr int64_t kMebibyte = 1 << 20;
// "No devices were found".
constexpr int kNoDevicesStatus = 6;
constexpr char kCsvFormat[] = "--format=csv,noheader,nounits";
// A field that the driver does not know fails the whole query. mig.mode.current came with release
// 450; memory.reserved came later, and so is worked out.
constexpr char kCardQuery[] =
    "--query-gpu=index,uuid,memory.total,memory.free,memory.used,utilization.gpu,compute_mode,"
    "mig.mode.current,name";
enum CardField { kIndex, kUuid, kTotal, kFree, kUsed, kBusy, kMode, kMigMode, kModel, kCardFields };

absl::StatusOr<ProcessResult> RunSmi(std::vector<std::string> args) {
  args.insert(args.begin(), "nvidia-smi");
  const int64_t deadline_ms =
      ParseDurationMs(GetEnv("SEEDBED_NVIDIA_SMI_TIMEOUT").value_or("")).value_or(kSmiDeadlineMs);
  absl::StatusOr<ProcessResult> result = RunProcess({.args = args}, deadline_ms);
  if (absl::IsNotFound(result.status())) return absl::NotFoundError("nvidia-smi is not on PATH");
  return result;
}

// It prints most of its errors on standard output, among the rows.
std::vector<std::string> LinesOf(const ProcessResult& result) {
  std::vector<std::string> lines =
      absl::StrSplit(absl::StrCat(result.err, "\n", result.out), '\n', absl::SkipWhitespace());
  for (std::string& line : lines) line = Printable(absl::StripAsciiWhitespace(line).substr(0, 300));
  return lines;
}

std::string DescribeExit(const ProcessResult& result, const std::vector<std::string>& said) {
  return absl::StrCat("nvidia-smi exited with status ", result.exit_code,
                      said.empty() ? "" : " (" + said[0] + ")");
}

// Nothing for "[N/A]", "[Not Supported]", "[Insufficient Permissions]" and the like.
std::optional<int64_t> SmiNumber(absl::string_view field, int64_t unit = 1) {
  uint32_t number = 0;
  return absl::SimpleAtoi(field, &number) ? std::optional(number * unit) : std::nullopt;
}

// Empty unless the line has that many fields, and a number in the first. The last may hold commas.
std::vector<std::string> RowOf(absl::string_view line, int fields) {
  std::vector<std::string> row = absl::StrSplit(line, absl::MaxSplits(',', fields - 1));
  for (std::string& field : row) absl::StripAsciiWhitespace(&field);
  if (std::ssize(row) != fields || !SmiNumber(row[0])) row.clear();
  return row;
}

Card CardOf(const std::vector<std::string>& row) {
  Card card = {.index = row[kIndex],
               .uuid = absl::StartsWith(row[kUuid], "GPU-") ? row[kUuid] : "",
               .model = row[kModel],
               .memory_bytes = SmiNumber(row[kTotal], kMebibyte),
               .free_memory_bytes = SmiNumber(row[kFree], kMebibyte),
               .utilization_percent = SmiNumber(row[kBusy]),
               .exclusive = absl::StartsWith(row[kMode], "Exclusive"),
               .for_display = absl::EndsWith(row[kModel], "DGX Display")};
  const std::optional<int64_t> used = SmiNumber(row[kUsed], kMebibyte);
  if (card.memory_bytes && card.free_memory_bytes && used) {
    card.reserved_memory_bytes =
        std::max<int64_t>(*card.memory_bytes - *card.free_memory_bytes - *used, 0);
  }
  if (row[kMode] == "Prohibited") card.fault = "is in the compute mode Prohibited";
  if (std::ranges::count(row, "[GPU is lost]") > 0) card.fault = "is lost";
  if (std::ranges::count(row, "[GPU requires reset]") > 0) card.fault = "requires a reset";
  return card;
}

// By their card's UUID.
absl::StatusOr<std::map<std::string, std::vector<MigDevice>>> ListMigDevices() {
  ASSIGN_OR_RETURN(const ProcessResult result, RunSmi({"-L"}));
  // GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-...)
  //   MIG 1g.5gb      Device  0: (UUID: MIG-...)
  std::map<std::string, std::vector<MigDevice>> devices;
  std::vector<MigDevice>* of_card = nullptr;
  for (const std::string& line : LinesOf(result)) {
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" ()"), absl::SkipEmpty());
    if (words.size() < 4 || words[words.size() - 2] != "UUID:") continue;
    if (words[0] == "GPU") of_card = &devices[words.back()];
    if (words[0] == "MIG" && of_card != nullptr) of_card->push_back({words.back(), words[1]});
  }
  if (!devices.empty() || result.exit_code == 0) return devices;
  return absl::FailedPreconditionError(DescribeExit(result, LinesOf(result)));
}

class NvidiaSmi : public GpuDriver {
 public:
  absl::StatusOr<CardListing> ListCards() const override {
    ASSIGN_OR_RETURN(const ProcessResult result, RunSmi({kCardQuery, kCsvFormat}));
    CardListing listing;
    std::vector<std::string> remarks;
    std::optional<std::map<std::string, std::vector<MigDevice>>> migs;
    for (const std::string& line : LinesOf(result)) {
      const std::vector<std::string> row = RowOf(line, kCardFields);
      if (row.empty()) {
        remarks.push_back(line);
        // All that is seen of a card that has fallen off the bus.
        if (absl::StartsWith(line, "Unable to")) {
          listing.complaint = "nvidia-smi says: " + line;
          listing.lost_a_card = true;
        }
        continue;
      }
      Card& card = listing.cards.emplace_back(CardOf(row));
      if (row[kMigMode] != "Enabled") continue;
      if (!migs) {
        ASSIGN_OR_RETURN(migs, ListMigDevices());
      }
      card.mig_devices = (*migs)[card.uuid];
      if (card.mig_devices.empty()) card.fault = "is in MIG mode, and has no MIG device";
    }
    if (result.exit_code != 0) listing.complaint = DescribeExit(result, remarks);
    if (!listing.cards.empty() || result.exit_code == kNoDevicesStatus) return listing;
    if (result.exit_code != 0) return absl::FailedPreconditionError(listing.complaint);
    return absl::FailedPreconditionError(absl::StrCat("nvidia-smi listed no GPU (it printed '",
                                                      remarks.empty() ? "" : remarks[0], "')"));
  }

  absl::StatusOr<std::map<int, int64_t>> MemoryBytesByPid() const override {
    ASSIGN_OR_RETURN(const ProcessResult result,
                     RunSmi({"--query-compute-apps=pid,used_memory", kCsvFormat}));
    std::map<int, int64_t> bytes_by_pid;
    for (const std::string& line : LinesOf(result)) {
      const std::vector<std::string> row = RowOf(line, 2);
      if (row.empty()) continue;
      const std::optional<int64_t> bytes = SmiNumber(row[1], kMebibyte);
      if (int pid = 0; bytes && absl::SimpleAtoi(row[0], &pid)) bytes_by_pid[pid] += *bytes;
    }
    return bytes_by_pid;
  }

  absl::StatusOr<std::string> Version() const override {
    ASSIGN_OR_RETURN(const ProcessResult result,
                     RunSmi({"--query-gpu=driver_version", kCsvFormat}));
    for (const std::string& line : LinesOf(result)) {
      if (line.find_first_not_of("0123456789.") == std::string::npos) return line;
    }
    return absl::FailedPreconditionError(DescribeExit(result, LinesOf(result)));
  }
};

}  // namespace

const GpuDriver& GpuDriver::Real() {
  static const auto* const driver = new NvidiaSmi();
  return *driver;
}

}  // namespace seedbed
