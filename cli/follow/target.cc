#include "cli/follow/target.h"

#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "cli/client/run_lookup.h"
#include "cli/flags/types.h"
#include "cli/terminal/signals.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/rundir/layout.h"

namespace seedbed::follow {
namespace {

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

}  // namespace

absl::StatusOr<Target> OpenTarget(const ClientOptions& client, const Args& args, Operands operands,
                                  RunHandle::Detail detail) {
  const Words words = args.operands();
  const size_t most = operands == Operands::kRun ? 1 : 2;
  if (words.empty() || words[0].empty()) {
    return Invalid("name a run: its id, its directory, or 'last'; 'seedbed status' lists them");
  }
  if (words.size() > most) return Invalid("'", words[most], "' is one argument too many");

  Target target;
  ASSIGN_OR_RETURN(target.handle, OpenRun(client, words[0]));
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
  ASSIGN_OR_RETURN(const Target target, OpenTarget(options.client, args, Operands::kRun));
  Bookmarks seen = ShowsProgress(display) ? MarkAsSeen(target.record, kContextLines) : Bookmarks();
  Signals signals;
  return Follow(*target.handle, signals,
                {.display = display, .json = options.json, .bookmarks = std::move(seen)})
      .exit_status;
}

}  // namespace seedbed::follow
