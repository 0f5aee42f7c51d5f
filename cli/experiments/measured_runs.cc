#include "cli/experiments/measured_runs.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/experiments/python.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/types.h"
#include "cli/follow/launch.h"
#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/log_tail.h"
#include "coordinator/plan/paths.h"

namespace seedbed {
namespace {

// A blank that nobody can see after a line's last backslash would become an argument.
std::string MendContinuations(absl::string_view text) {
  std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    const absl::string_view visible = absl::StripTrailingAsciiWhitespace(lines[i]);
    if (absl::EndsWith(visible, "\\")) lines[i] = visible;
  }
  return absl::StrJoin(lines, "\n");
}

}  // namespace

// clang-format off
FlagTable TrialFlags(TrialOptions* options) {
  FlagTable flags = InScope(kInExperiments, RequestFlags(options));
  // Lists a task's flags before those of the run as a whole.
  std::ranges::stable_partition(flags, [](const Flag& flag) { return (flag.scope & kInExec) != 0; });
  return FlagTable{
      {"max-parallel", as::kPositiveInt, "N", "the most that run at once (default {default})",
       [=](int most) { options->request.settings.mutable_placement()->set_max_parallel(most); }, {.fallback = "1"}},
  } + std::move(flags) + DryRunFlag(options) + PoolFlags(&options->pool);
}
// clang-format on

plan::Request TrialRequest(const std::string& subcommand, const TrialOptions& options,
                           const Args& args) {
  plan::Request request = options.request;
  if (request.name.empty()) request.name = subcommand;
  if (options.python) request.python = *options.python;
  request.seeds = {0};
  request.expect_seed = false;
  request.variants.clear();
  request.monitor = false;
  request.settings.mutable_failure()->set_keep_going(true);
  RecordInvocation(subcommand, args, &request);
  return request;
}

absl::StatusOr<std::vector<std::string>> SplitFlag(absl::string_view flag, absl::string_view text) {
  absl::StatusOr<std::vector<std::string>> words = ShellSplit(MendContinuations(DecodeText(text)));
  RETURN_IF_ERROR(Annotate(words.status(), flag));
  return words;
}

absl::StatusOr<Words> ReadTrainer(absl::string_view flag, absl::string_view text,
                                  const TrialOptions& options) {
  ASSIGN_OR_RETURN(Words command, SplitFlag(flag, text));
  if (command.empty()) return Invalid("there is nothing to run; give ", flag, " 'train.py ARGS'");
  command[0] = plan::ExpandHome(command[0]);
  if (absl::EndsWith(command[0], ".py"))
    command.insert(command.begin(), UsersPython(options.python));
  return command;
}

absl::Status RefuseFlagsForRunning(const Args& args, const FlagTable& flags) {
  ClientOptions unused;
  const FlagTable connection = ConnectionFlags(&unused);
  for (const Flag& flag : flags) {
    if (args.Find(flag) == nullptr || (flag.scope & kWithResults) != 0) continue;
    if (std::ranges::count(connection, flag.name, &Flag::name) > 0) continue;
    return Invalid("--", flag.name, " is for a new run, but '", Printable(args.positional().back()),
                   "' names earlier results; leave one out, or put quotes around a value that "
                   "has spaces");
  }
  return absl::OkStatus();
}

LaunchOptions WatchTrials(std::function<void(const pb::Task&)> on_end) {
  return {.display = Display::kNothing,
          .on_task = [on_end = std::move(on_end),
                      seen = std::set<int>()](const pb::Task& task) mutable {
            if (TrialHasEnded(task) && seen.insert(task.id()).second) on_end(task);
          }};
}

bool TrialHasEnded(const pb::Task& task) {
  return HasEnded(task.state()) && !task.attempts().empty();
}

bool WasMadeBy(absl::string_view subcommand, const pb::RunSpec& spec) {
  return spec.invocation_size() >= 2 && spec.invocation(1) == subcommand;
}

void PrintHowToFinish(absl::string_view subcommand, const pb::Run& run) {
  if (!HasEnded(run.state()) || run.state() == pb::STATE_SUCCEEDED) return;
  PrintNote(absl::StrCat("seedbed: to run what is missing: seedbed resume ", run.id(), "; seedbed ",
                         subcommand, " ", run.id(), "\n"));
}

std::vector<std::string> LastLines(const std::string& path, int count) {
  constexpr int64_t kMostBytes = int64_t{1} << 20;
  LogTail tail(path, OffsetOfLastLines(path, count, kMostBytes));
  const std::string text = tail.Read(kMostBytes, kMostBytes).bytes;
  std::vector<std::string> lines;
  if (text.empty()) return lines;
  for (absl::string_view line : absl::StrSplit(absl::StripSuffix(text, "\n"), '\n')) {
    line = absl::StripSuffix(line, "\r");
    lines.push_back(Printable(line.substr(line.rfind('\r') + 1)));
  }
  if (std::ssize(lines) > count) lines.erase(lines.begin(), lines.end() - count);
  return lines;
}

void PrintLastLines(const std::string& path, int count) {
  std::string text;
  for (const std::string& line : LastLines(path, count)) absl::StrAppend(&text, "    ", line, "\n");
  PrintNote(text);
}

std::string FormatMeasurement(double value) {
  const double size = std::abs(value);
  if (size == 0 || (size >= 10 && size < 1e12)) return absl::StrFormat("%.2f", value);
  return absl::StrFormat("%#.4g", value);
}

}  // namespace seedbed
