#include "cli/follow/target.h"

#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "cli/client/run_lookup.h"
#include "cli/flags/subcommand.h"
#include "cli/flags/types.h"
#include "cli/terminal/signals.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/layout.h"

namespace seedbed::follow {

absl::StatusOr<int> FindTask(const pb::Run& run, absl::string_view word) {
  constexpr size_t kMostSuggestions = 1000;
  word = absl::StripSuffix(word, "/");
  int64_t seed = 0;
  const bool numeric = absl::SimpleAtoi(word, &seed);
  std::vector<int> matches;
  std::vector<std::string> labels;
  for (int at = 0; at < run.tasks_size(); ++at) {
    const pb::Task& task = run.tasks(at);
    if (TaskLabel(task) == word) return at;
    if (numeric ? task.has_seed() && task.seed() == seed : task.name() == word)
      matches.push_back(at);
    if (labels.size() < kMostSuggestions) labels.push_back(TaskLabel(task));
  }
  if (matches.size() == 1) return matches[0];
  if (!matches.empty()) {
    return Invalid("'", word, "' fits ", matches.size(), " variants of run ", run.id(),
                   "; name one, as in ", ShellQuote(TaskLabel(run.tasks(matches[0]))));
  }
  const std::string hint = numeric ? "" : DidYouMean(word, labels);
  return Invalid("run ", run.id(), " has no ", numeric ? "seed" : "task", " '", word, "'",
                 hint.empty() ? "; 'seedbed status " + run.id() + "' lists them" : hint);
}

namespace {

absl::StatusOr<std::unique_ptr<RunHandle>> OpenFirst(const ClientOptions& client,
                                                     const Words& words, size_t most) {
  if (words.empty() || words[0].empty()) {
    return Invalid("name a run: its id, its directory, or 'last'; 'seedbed status' lists them");
  }
  if (words.size() > most) return Invalid("'", words[most], "' is one argument too many");
  return OpenRun(client, words[0]);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RunHandle>> OpenOperand(const ClientOptions& client,
                                                       const Args& args) {
  return OpenFirst(client, args.operands(), 1);
}

absl::Status PrintRecord(RunHandle& run) {
  PagedRecordText text;
  RETURN_IF_ERROR(run.Read([&](const pb::Run& page) {
    PrintResult(text.Add(page));
    return true;
  }));
  PrintResult(text.Finish());
  return absl::OkStatus();
}

absl::StatusOr<Target> OpenTarget(const ClientOptions& client, const Args& args, Operands operands,
                                  RunHandle::Detail detail) {
  const Words words = args.operands();
  Target target;
  ASSIGN_OR_RETURN(target.handle, OpenFirst(client, words, operands == Operands::kRun ? 1 : 2));
  if (words.size() == 2) detail = RunHandle::Detail::kTasks;
  ASSIGN_OR_RETURN(target.record, target.handle->Record(detail));
  if (words.size() == 2) {
    ASSIGN_OR_RETURN(target.task, FindTask(target.record, words[1]));
  }
  return target;
}

// clang-format off
FlagTable AttachFlags(QueryOptions* options) {
  return FlagTable{
      {"json", as::kSwitch, "", "print the final run record on standard output", &options->json},
  } + ConnectionFlags(&options->client);
}
// clang-format on

absl::StatusOr<int> Attach(Display display, const QueryOptions& options, const Args& args) {
  constexpr int kContextLines = 10;
  ASSIGN_OR_RETURN(const std::unique_ptr<RunHandle> run, OpenOperand(options.client, args));
  Options following = {.display = display};
  bool ended = false;
  RETURN_IF_ERROR(run->Read([&](const pb::Run& page) {
    ended = HasEnded(page.state());
    if (!ShowsProgress(display)) return false;
    following.bookmarks.merge(MarkAsSeen(page, kContextLines));
    return true;
  }));
  // A live run's record is gathered as it goes, since by its end its host has left. An ended one's
  // can be read again, a page at a time.
  const bool prints_later = options.json && ended && display == Display::kQuiet;
  following.json = options.json && !prints_later;
  following.frugal = !following.json;
  Signals signals;
  const Result result = Follow(*run, signals, std::move(following));
  signals.Release();
  if (prints_later && result.exit_status <= kExitFailed) RETURN_IF_ERROR(PrintRecord(*run));
  return result.exit_status;
}

}  // namespace seedbed::follow
