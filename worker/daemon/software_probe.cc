#include "worker/daemon/software_probe.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <tuple>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/units.h"
#include "common/code/archive.h"
#include "common/code/source_files.h"
#include "common/os/file_system.h"
#include "common/os/subprocess.h"
#include "common/run/warnings.h"
#include "worker/hardware/gpu_driver.h"
#include "worker/trainer/invocation.h"

namespace seedbed {

absl::string_view PackagesScript();

namespace {

constexpr int64_t kPythonTimeoutMs = 30'000;
// What a check costs its seed besides the file calls, in changing threads.
constexpr int64_t kLeastCheckUs = 500;

class Stopwatch {
 public:
  int64_t ElapsedUs() const { return (Clock::now() - start_) / std::chrono::microseconds(1); }

 private:
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start_ = Clock::now();
};

bool NamesPython(const std::string& program) {
  const std::string name = BaseName(program);
  absl::string_view version = name;
  return absl::ConsumePrefix(&version, "python") &&
         version.find_first_not_of("0123456789.") == version.npos;
}

// The Python that the command is, or that its first line names, as torchrun's does. What a shell
// or `conda run` would start cannot be known from here.
std::optional<std::string> PythonOf(const pb::Launch& launch, const Environment& environment) {
  if (!launch.activate().empty()) {
    // Only that shell knows where the name leads.
    const std::string& name = launch.command().args(0);
    return NamesPython(name) ? std::optional(name) : std::nullopt;
  }
  const auto find = [&](const std::string& name) {
    return FindProgram(name, environment, launch.working_dir()).value_or("");
  };
  std::string program = find(launch.command().args().empty() ? "" : launch.command().args(0));
  if (NamesPython(program)) return program;
  std::string start;
  const auto file = FileSystem::Real().OpenOutput(program);
  if (!file.ok() || !(*file)->Read(0, 256, &start).ok() || !absl::StartsWith(start, "#!")) {
    return std::nullopt;
  }
  for (const absl::string_view word : absl::StrSplit(start.substr(2, start.find('\n') - 2), ' ')) {
    if (NamesPython(std::string(word))) return find(std::string(word));
  }
  return std::nullopt;
}

std::vector<std::string> FoldersOf(const std::vector<std::string>& paths) {
  std::set<std::string> folders = {"."};
  for (std::string folder : paths) {
    while (folders.insert(folder = DirName(folder)).second) {
    }
  }
  return {folders.begin(), folders.end()};
}

}  // namespace

void Allowance::Spend(int64_t cost_us) {
  free_us_ -= cost_us;
  if (free_us_ < 0) paused_until_ms_ = SteadyMs() + std::min(cost_us / 10, longest_pause_ms_);
}

PathStamps::PathStamps(std::string root, const std::vector<std::string>& paths)
    : root_(std::move(root)) {
  for (const std::string& path : paths) paths_.append(path).push_back('\0');
  sum_ = Sum();
}

uint64_t PathStamps::Sum() const {
  if (paths_.empty()) return 0;
  const Fd root = OpenFile(root_, O_RDONLY | O_DIRECTORY).value_or(Fd());
  uint64_t sum = 0;
  for (size_t at = 0; at < paths_.size(); at = paths_.find('\0', at) + 1) {
    struct stat info = {};
    fstatat(root.get(), &paths_[at], &info, 0);
    const std::tuple stamp(sum, info.st_ino, info.st_size, info.st_ctim.tv_sec,
                           info.st_ctim.tv_nsec);
    sum = absl::Hash<std::remove_const_t<decltype(stamp)>>()(stamp);
  }
  return sum;
}

pb::Attempt SoftwareProbe::Look(const pb::Launch& launch, const Environment& environment,
                                int64_t started_at_ms) {
  pb::Attempt notes;
  if (launch.has_snapshot()) {
    checks_.Spend(kLeastCheckUs);
    if (launch.snapshot().has_code()) *notes.mutable_code() = launch.snapshot().code();
  } else if (const auto late =
                 CodeMayHaveChanged() ? ReadCode(launch, started_at_ms) : std::nullopt) {
    AddWarning(absl::StrCat("the code was not recorded, since ", *late,
                            " changed just as the seed started; --snapshot keeps edits from seeds"),
               notes.mutable_warnings());
  } else {
    notes = *code_notes_;
  }
  if (const std::optional<std::string> packages = Packages(launch, environment)) {
    notes.set_packages(*packages);
  }
  if (launch.gpus().empty()) return notes;
  if (!gpu_driver_) gpu_driver_ = GpuDriver::Real().Version().value_or("");
  if (!gpu_driver_->empty()) notes.set_gpu_driver(*gpu_driver_);
  return notes;
}

bool SoftwareProbe::CodeMayHaveChanged() {
  if (!code_notes_) return true;
  const Stopwatch stopwatch;
  const bool changed =
      files_.Changed() || (SteadyMs() >= needless_reads_.paused_until_ms() && folders_.Changed());
  checks_.Spend(std::max(stopwatch.ElapsedUs(), kLeastCheckUs));
  return changed;
}

std::optional<std::string> SoftwareProbe::ReadCode(const pb::Launch& launch,
                                                   int64_t started_at_ms) {
  const Stopwatch stopwatch;
  const std::string earlier_id = code_notes_ ? code_notes_->code().id() : "";
  pb::Attempt& notes = code_notes_.emplace();
  std::vector<std::string> folders;
  const absl::StatusOr<CodeState> state =
      ReadCodeState(ProjectOf(launch.command(), launch.working_dir()),
                    [&](const std::string& root, const std::vector<std::string>& paths) {
                      files_ = PathStamps(root, paths);
                      folders = FoldersOf(paths);
                    });
  if (!state.ok()) {
    AddWarning(absl::StrCat("the code was not recorded: ", state.status().message()),
               notes.mutable_warnings());
    return std::nullopt;
  }
  // A commit changes git's own folder.
  if (!state->git_dir.empty()) folders.push_back(state->git_dir);
  folders_ = PathStamps(state->root, folders);
  *notes.mutable_code() = state->code;
  if (state->code.id() == earlier_id) needless_reads_.Spend(stopwatch.ElapsedUs());
  const absl::StatusOr<std::string> run_dir = anchor_.Find();
  const absl::Status kept = run_dir.ok() ? CodeArchive(*run_dir).Add(*state) : absl::OkStatus();
  if (absl::IsInvalidArgument(kept)) {
    AddWarning(absl::StrCat("what was uncommitted is not kept: ", kept.message()),
               notes.mutable_warnings());
  }

  for (const std::string& path : state->uncommitted) {
    const int64_t changed_at_ms =
        FileSystem::Real().StampOf(JoinPath(state->root, path)).changed_ns / 1'000'000;
    // A time that is yet to come is that of a file server whose clock is ahead.
    if (changed_at_ms > started_at_ms && changed_at_ms <= NowMs() && state->files.contains(path)) {
      return path;
    }
  }
  return std::nullopt;
}

std::optional<std::string> SoftwareProbe::Packages(const pb::Launch& launch,
                                                   const Environment& environment) {
  const std::optional<std::string> program = PythonOf(launch, environment);
  if (!program) return std::nullopt;
  const auto [known, is_new] = pythons_.try_emplace(*program);
  Python& python = known->second;
  if (!is_new && !python.folders.Changed()) return python.packages;

  python = {};
  const absl::StatusOr<ProcessResult> result =
      RunProcess({Activated(launch, {*program, "-c", std::string(PackagesScript())}), environment,
                  launch.activate().empty() ? "/" : launch.working_dir()},
                 kPythonTimeoutMs);
  if (!result.ok()) return std::nullopt;
  const absl::string_view output = absl::StripSuffix(result->out, "\n");
  const Json answer = Json::Parse(output.substr(output.rfind('\n') + 1)).value_or(Json());
  const absl::StatusOr<std::string> run_dir = anchor_.Find();
  if (!answer["found"].is_object() || !run_dir.ok()) return std::nullopt;
  std::vector<std::string> folders;
  for (const Json& folder : answer["folders"].as_array()) {
    // The project's own folders change with every output.
    if (absl::EndsWith(folder.as_string(), "-packages")) folders.push_back(folder.as_string());
  }
  python.folders = PathStamps("/", folders);
  if (auto id = CodeArchive(*run_dir).AddPackages(answer["found"]); id.ok()) {
    python.packages = *std::move(id);
  }
  return python.packages;
}

}  // namespace seedbed
