#include "cli/follow/wording.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/proto_json.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/rundir/layout.h"

namespace seedbed::follow {
namespace {

struct StateLook {
  Ink ink;
  absl::string_view mark;
};

StateLook LookOf(pb::State state) {
  switch (state) {
    case pb::STATE_RUNNING:
      return {Ink::kCyan, "● "};
    case pb::STATE_SUCCEEDED:
      return {Ink::kGreen, "✓ "};
    case pb::STATE_FAILED:
      return {Ink::kRed, "✗ "};
    case pb::STATE_CANCELLED:
      return {Ink::kYellow, "- "};
    default:
      return {Ink::kDim, "○ "};
  }
}

}  // namespace

std::string TaskTitle(const pb::Task& task) {
  if (task.kind() != pb::KIND_MONITOR) {
    return absl::StrCat(Printable(TaskLabel(task)), " (seed ", task.seed(), ")");
  }
  return task.variant().empty() ? "the monitor" : "the monitor of " + Printable(task.variant());
}

std::string DescribeOutcome(const pb::Attempt& attempt) {
  std::string word = absl::StrReplaceAll(EnumWord(attempt.outcome()), {{"_", " "}});
  if (attempt.outcome() == pb::OUTCOME_SUCCEEDED || attempt.reason().empty()) return word;
  std::string reason = Printable(attempt.reason());
  return absl::StartsWith(reason, word) ? reason : absl::StrCat(word, ": ", reason);
}

std::string DescribePlace(const pb::Attempt& attempt) {
  std::string place =
      attempt.workers().empty() ? attempt.worker() : absl::StrJoin(attempt.workers(), "+");
  if (!attempt.gpus().empty())
    absl::StrAppend(&place, ", GPU ", absl::StrJoin(attempt.gpus(), ","));
  return Printable(place);
}

std::string DescribeCounts(const pb::Counts& counts, const Style& style) {
  std::vector<std::string> parts;
  const auto add = [&](int count, pb::State state) {
    if (count == 0) return;
    parts.push_back(style.Paint(absl::StrCat(count, " ", EnumWord(state)), LookOf(state).ink));
  };
  add(counts.succeeded(), pb::STATE_SUCCEEDED);
  add(counts.failed(), pb::STATE_FAILED);
  add(counts.cancelled(), pb::STATE_CANCELLED);
  add(counts.running(), pb::STATE_RUNNING);
  add(counts.pending(), pb::STATE_PENDING);
  return absl::StrJoin(parts, ", ");
}

int TotalSeeds(const pb::Counts& counts) {
  return counts.pending() + counts.running() + counts.succeeded() + counts.failed() +
         counts.cancelled();
}

std::string PaintState(pb::State state, const Style& style) {
  const StateLook look = LookOf(state);
  return style.Paint(absl::StrCat(style.Glyph(look.mark, ""), EnumWord(state)), look.ink);
}

std::string Elapsed(int64_t started_at_ms, int64_t ended_at_ms) {
  if (started_at_ms == 0) return "";
  const int64_t ms =
      ended_at_ms != 0 ? ended_at_ms - started_at_ms : (NowMs() - started_at_ms) / 1000 * 1000;
  return FormatDurationMs(std::max<int64_t>(ms, 0));
}

}  // namespace seedbed::follow
