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
#include "cli/terminal/print.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "common/rundir/log_tail.h"
#include "common/rundir/run_files.h"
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

// A guess at why JSON did not parse, since the parser names only what it expected.
std::string LikelyJsonMistake(std::string text) {
  constexpr std::pair<const char*, const char*> kMistakes[] = {
      {"```", "a Markdown fence"}, {"\u201c", "curly quotes"},   {"\u00a0", "no-break spaces"},
      {"\n//", "a comment"},       {"\n#", "a comment"},         {",}", "a trailing comma"},
      {",]", "a trailing comma"},  {",\n}", "a trailing comma"}, {",\n]", "a trailing comma"}};
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  text.insert(0, "\n");
  for (const auto& [sign, mistake] : kMistakes) {
    if (absl::StrContains(text, sign)) return absl::StrCat(" The file has ", mistake, ".");
  }
  return "";
}

}  // namespace

// clang-format off
FlagTable TrialFlags(TrialOptions* options) {
  return FlagTable{
      {"max-parallel", as::kPositiveInt, "N", "the most that run at once (default {default})",
       [=](int most) { options->request.settings.mutable_placement()->set_max_parallel(most); }, {.fallback = "1"}},
  } + InScope(kInExperiments, RequestFlags(options)) + DryRunFlag(options) + PoolFlags(&options->pool);
}
// clang-format on

plan::Request TrialRequest(const std::string& subcommand, const TrialOptions& options,
                           const Args& args) {
  plan::Request request = options.request;
  if (request.name.empty()) request.name = subcommand;
  if (options.python) request.python = UsersPython(options.python);
  request.seeds = {0};
  request.expect_seed = false;
  request.needs_script = true;
  request.variants.clear();
  request.monitor = false;
  request.settings.mutable_failure()->set_keep_going(true);
  RecordInvocation(subcommand, args, &request);
  return request;
}

absl::StatusOr<Words> SplitFlag(absl::string_view flag, absl::string_view text) {
  absl::StatusOr<Words> words = ShellSplit(MendContinuations(DecodeText(text)));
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

LaunchOptions WatchTrials(const TrialOptions& options, std::string notice,
                          std::function<void(const pb::Task&)> on_end) {
  LaunchOptions launch = {{.display = Display::kNothing}};
  launch.json = options.request.dry_run && options.json;
  launch.notices = {std::move(notice)};
  launch.on_task = [on_end = std::move(on_end), seen = std::set<int>()](auto& task) mutable {
    if (TrialHasEnded(task) && seen.insert(task.id()).second) on_end(task);
  };
  return launch;
}

bool TrialHasEnded(const pb::Task& task) {
  return HasEnded(task.state()) && !task.attempts().empty();
}

absl::StatusOr<SavedRun> LoadTrials(const std::string& dir, absl::string_view subcommand,
                                    absl::string_view noun) {
  ASSIGN_OR_RETURN(SavedRun saved, RunFiles(dir).LoadCurrent());
  if (saved.spec.invocation_size() >= 2 && saved.spec.invocation(1) == subcommand) return saved;
  return Invalid(dir, " is not a ", noun, "; see seedbed report");
}

void PrintHowToFinish(absl::string_view subcommand, const pb::Run& run) {
  if (!HasEnded(run.state()) || run.state() == pb::STATE_SUCCEEDED) return;
  PrintMessage("to run what is missing: seedbed resume ", run.id(), "; seedbed ", subcommand, " ",
               run.id());
}

absl::StatusOr<Json> ReadJsonObject(const std::string& path) {
  constexpr size_t kMostBytes = size_t{64} << 20;
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMostBytes));
  const std::string text = DecodeText(bytes);
  absl::StatusOr<Json> json = Json::Parse(text);
  if (json.ok() && !json->is_object()) return Invalid(path, ": it must hold a JSON object");
  if (json.ok()) return json;
  return Invalid(path, ": ", json.status().message(), LikelyJsonMistake(text));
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
