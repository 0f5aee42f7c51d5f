#include "cli/follow/summary.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/follow/wording.h"
#include "common/base/proto_json.h"
#include "common/base/table.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/run/packing.h"
#include "common/run/slots.h"
#include "common/run/slurm/job_shape.h"
#include "common/run/sources.h"
#include "common/run/warnings.h"
#include "common/rundir/layout.h"
#include "metrics/report/race_results.h"
#include "metrics/report/runs.h"

namespace seedbed::follow {
namespace {

std::string RunTitle(const std::string& id, const std::string& name, const Style& style) {
  return absl::StrCat("Run ", style.Paint(Printable(id), Ink::kBold),
                      name.empty() ? "" : " (" + Printable(name) + ")");
}

// Indented lines, each a dim topic and its text.
std::string FormatFacts(std::vector<Row> facts, const Style& style) {
  for (Row& fact : facts) fact[0] = style.Paint(fact[0], Ink::kDim);
  return FormatColumns(facts, "  ");
}

// All of a short list; of a long one, the first few and the last.
template <typename Describe>
std::string Abridge(int count, const Describe& describe) {
  constexpr int kWhole = 5;
  std::vector<std::string> parts;
  parts.reserve(kWhole);
  for (int i = 0; i < (count > kWhole ? kWhole - 2 : count); ++i) parts.push_back(describe(i));
  if (count > kWhole) parts.insert(parts.end(), {"...", describe(count - 1)});
  const bool commas =
      std::ranges::any_of(parts, [](auto& part) { return absl::StrContains(part, ','); });
  return Printable(absl::StrJoin(parts, commas ? "; " : ", "));
}

std::string SeedFolders(const Plan& plan) {
  std::vector<RosterEntry> seeds;
  for (int at = 0; at < plan.roster.seed_count(); ++at) {
    const int id = plan.roster.IdAt(at);
    if (plan.roster[id].variant == 0) seeds.push_back(plan.roster[id]);
  }
  return Abridge(static_cast<int>(seeds.size()), [&](int i) {
    return absl::StrCat(seeds[i].seed, " in ", TaskPlace(plan.spec, seeds[i]).Name());
  });
}

void AddResumedSeeds(const Plan& plan, const PlanContext& context, std::vector<Row>* facts) {
  constexpr int kMostListed = 20;
  std::set<int> finished;
  for (const pb::Task& task : context.previous->tasks()) {
    if (task.state() == pb::STATE_SUCCEEDED) finished.insert(task.id());
  }
  int count = 0;
  for (int at = 0; at < plan.roster.seed_count(); ++at) {
    const int id = plan.roster.IdAt(at);
    if (finished.contains(id) || ++count > kMostListed) continue;
    const TaskPlace place(plan.spec, plan.roster[id]);
    std::string text = absl::StrCat(place.seed, " in ", place.Label());
    if (const auto found = context.checkpoints.find(id); found != context.checkpoints.end()) {
      const bool used = UsesCheckpoint(plan.spec.variants(plan.roster[id].variant).train());
      absl::StrAppend(&text, used ? ", from " : ", which has ",
                      RelativePath(found->second, place.Dir()));
    }
    facts->push_back({count == 1 ? "seeds" : "", Printable(text)});
  }
  if (count > kMostListed)
    facts->push_back({"", absl::StrCat("and ", count - kMostListed, " more")});
}

void AddSourceFacts(const google::protobuf::RepeatedPtrField<pb::SourceRun>& sources,
                    std::vector<Row>* facts) {
  for (const pb::SourceRun& source : sources) {
    facts->push_back(
        {"follows", Printable(absl::StrCat(source.each() ? "each seed of " : "",
                                           SourceTitle(source), " in ", source.dir()))});
  }
}

std::string DescribeSnapshot(const pb::Snapshot& snapshot) {
  return absl::StrCat(
      "of ", Printable(snapshot.source()),
      snapshot.code().commit().empty() ? "" : ", at " + DescribeCode(snapshot.code()));
}

bool VariantsNeedTheSame(const pb::RunSpec& spec) {
  return std::ranges::all_of(spec.variants(), [&](const pb::Variant& v) {
    return SameResources(v.resources(), spec.variants(0).resources());
  });
}

std::string SeedNeeds(const pb::RunSpec& spec) {
  const int nodes = spec.placement().nodes();
  const std::string span = nodes > 1 ? absl::StrCat(" on each of ", nodes, " workers") : "";
  if (VariantsNeedTheSame(spec)) return DescribeResources(spec.variants(0).resources()) + span;
  const auto needs = [&](int i) {
    return spec.variants(i).name() + " (" + DescribeResources(spec.variants(i).resources()) + ")";
  };
  return Abridge(spec.variants_size(), needs) + span;
}

// What the flags ask of a seed's place, besides its size. Empty if nothing.
std::string PlacementRules(const pb::RunSpec& spec) {
  const pb::Placement& placement = spec.placement();
  const std::map<std::string, std::string> labels(placement.required_labels().begin(),
                                                  placement.required_labels().end());
  std::vector<std::string> rules;
  if (placement.single_node()) rules.emplace_back("all on one worker");
  if (!labels.empty()) {
    rules.push_back("only on workers with " +
                    absl::StrJoin(labels, ", ", absl::PairFormatter("=")));
  }
  if (placement.spread()) rules.emplace_back("spread over the emptiest GPUs");
  if (spec.confinement().pin()) rules.emplace_back("pinned to cores of their own");
  if (spec.confinement().enforce_memory()) rules.emplace_back("killed if they outgrow --memory");
  return Printable(absl::StrJoin(rules, "; "));
}

std::string PoolRoom(const Plan& plan, const std::vector<pb::Machine>& machines, bool embedded) {
  const std::string workers = Count(std::ssize(machines), "worker");
  if (plan.spec.has_slurm()) {
    return (machines.empty() ? "" : workers + ", and ") +
           Describe(slurm::JobShape::Of(plan.spec).value_or(slurm::JobShape()));
  }
  if (machines.empty()) return "a cluster with no workers yet";
  const pb::Placement& placement = plan.spec.placement();
  pb::Resources all;
  int64_t fit = 0;
  for (const pb::Machine& machine : machines) {
    AddResources(Capacity(machine), &all);
    if (!HasLabels(machine, placement)) continue;
    const int64_t here = Slots::Idle(machine).HowMany(plan.spec.variants(0).resources());
    fit = placement.single_node() ? std::max(fit, here) : fit + here;
  }
  all.clear_memory_bytes();
  if (placement.max_parallel() > 0) fit = std::min<int64_t>(fit, placement.max_parallel());
  std::string text =
      absl::StrCat(embedded ? "this machine" : workers, " (", DescribeResources(all), ")");
  if (!VariantsNeedTheSame(plan.spec) || placement.nodes() > 1 || plan.roster.seed_count() == 1) {
    return text;
  }
  if (fit == 0) return text + "; none of them fits a seed";
  const char* when = IsPacked(plan.spec.variants(0).resources()) ? " at first" : " at a time";
  return fit >= plan.roster.seed_count() ? text + ", with room for all at once"
                                         : absl::StrCat(text, ", ", fit, when);
}

void AddSteeringFacts(const pb::Run& header, std::vector<Row>* facts) {
  constexpr int kMostShown = 5;
  if (!HasEnded(header.state()) && !header.waiting_for().empty()) {
    facts->push_back({"waits for", Printable(header.waiting_for())});
  }
  if (header.priority() != 0) facts->push_back({"priority", absl::StrCat(header.priority())});
  const int hidden = std::max(header.amendments_size() - kMostShown, 0);
  if (hidden > 0) facts->push_back({"changed", Count(hidden, "time") + " earlier: see run.json"});
  for (int at = hidden; at < header.amendments_size(); ++at) {
    const pb::Amendment& change = header.amendments(at);
    facts->push_back(
        {"changed", Printable(absl::StrCat(change.what(), " (", change.who(), ", ",
                                           Elapsed(change.made_at_ms(), 0), " ago)"))});
  }
}

// The rank of the node that decided the attempt's outcome.
int DecisiveRank(const pb::Attempt& attempt) {
  const auto& nodes = attempt.workers();
  const auto found = std::ranges::find(nodes, attempt.worker());
  return found == nodes.end() ? 0 : static_cast<int>(found - nodes.begin());
}

// A process that the kernel kills for want of memory leaves no traceback, so this may be the only
// clue.
std::string PeakMemory(const pb::Attempt& attempt) {
  const int64_t gpu_bytes = attempt.peak_gpu_memory_bytes();
  return absl::StrCat(FormatBytes(attempt.peak_rss_bytes()), " of memory",
                      gpu_bytes > 0 ? ", " + FormatBytes(gpu_bytes) + " of GPU memory" : "");
}

std::string DescribeFailure(const pb::Task& task, bool with_tail, const Style& style) {
  constexpr size_t kWidestLine = 400;
  const pb::Attempt* attempt = LatestAttempt(task);
  if (attempt == nullptr) return style.Paint(TaskTitle(task) + " failed", Ink::kRed) + "\n";
  const std::string tries =
      attempt->number() > 1 ? absl::StrCat("attempt ", attempt->number(), ", ") : "";
  const std::string node =
      attempt->workers().empty() ? "" : absl::StrCat(Printable(attempt->worker()), " of ");
  std::string text = absl::StrCat(
      style.Paint(absl::StrCat(TaskTitle(task), " ", DescribeOutcome(*attempt)), Ink::kRed),
      style.Paint(absl::StrCat(" (", tries, "on ", node, DescribePlace(*attempt), ")"), Ink::kDim),
      "\n");
  if (with_tail) {
    const std::string margin = style.Paint(style.Glyph("│", "|"), Ink::kRed);
    for (const std::string& line : attempt->stderr_tail()) {
      absl::StrAppend(&text, "  ", margin, " ", Shorten(Printable(line), kWidestLine), "\n");
    }
  }
  const std::string log =
      PathForNode(DecisiveRank(*attempt),
                  attempt->stderr_tail().empty() ? task.stdout_path() : task.stderr_path());
  std::vector<Row> facts;
  if (attempt->peak_rss_bytes() > 0) facts.push_back({"peak", PeakMemory(*attempt)});
  facts.push_back({"log", Printable(log)});
  return text + FormatFacts(facts, style);
}

bool LackedAFile(const pb::Task& task) {
  constexpr const char* kSigns[] = {"no such file",       "not found",     "cannot find",
                                    "can't open",         "cannot open",   "does not exist",
                                    "no module named",    "notfounderror", "not a git repository",
                                    "there is no program"};
  const pb::Attempt* attempt = LatestAttempt(task);
  if (attempt == nullptr) return false;
  const std::string said =
      absl::AsciiStrToLower(attempt->reason() + absl::StrJoin(attempt->stderr_tail(), "\n"));
  if (absl::StrContains(said, "--activate")) return false;  // It has given advice of its own.
  return std::ranges::any_of(kSigns,
                             [&](const char* sign) { return absl::StrContains(said, sign); });
}

bool LeftNothing(const pb::Task& task) {
  const auto entries = FileSystem::Real().List(task.dir(), 1);
  return entries.ok() && entries->empty();
}

}  // namespace

std::string DescribePlan(const RunView& run, const PlanContext& context, const Style& style) {
  const pb::RunSpec& spec = run.spec();
  const Roster& roster = run.plan().roster;
  std::vector<Row> facts = {{"directory", Printable(spec.dir())}};
  if (spec.has_snapshot()) facts.push_back({"snapshot", DescribeSnapshot(spec.snapshot())});
  AddSourceFacts(spec.sources(), &facts);
  const int finished = context.previous == nullptr ? 0 : context.previous->counts().succeeded();
  if (roster.seed_count() > 0) {
    const auto name = [&](int i) { return spec.variants(i).name(); };
    if (spec.variants_size() > 1)
      facts.push_back({"variants", Abridge(spec.variants_size(), name)});
    if (context.previous == nullptr) {
      facts.push_back({"seeds", SeedFolders(run.plan())});
    } else {
      AddResumedSeeds(run.plan(), context, &facts);
    }
    facts.push_back({"each gets", SeedNeeds(spec)});
    facts.push_back({"runs on", PoolRoom(run.plan(), context.machines, context.embedded)});
    if (const std::string rules = PlacementRules(spec); !rules.empty()) {
      facts.push_back({"placed", rules});
    }
  }
  return absl::StrCat(
      RunTitle(spec.id(), spec.name(), style), ": ",
      finished > 0 ? absl::StrCat(roster.seed_count() - finished, " of ") : "",
      roster.seed_count() == 0 ? "seeds yet to be known" : Count(roster.seed_count(), "seed"),
      spec.variants_size() > 1 ? " over " + Count(spec.variants_size(), "variant") : "", "\n",
      FormatFacts(facts, style));
}

std::string DescribeState(const pb::Run& header, const Style& style) {
  const bool ended = HasEnded(header.state());
  const char* verb = !ended ? "is " : header.state() == pb::STATE_CANCELLED ? "was " : "";
  std::string phrase = header.paused() ? "is paused" : verb + EnumWord(header.state());
  // The time of a resumed run would count the days in between.
  if (ended && header.generation() == 0) {
    phrase += " after " + Elapsed(header.created_at_ms(), header.ended_at_ms());
  }

  std::vector<Row> facts;
  if (!header.reason().empty()) facts.push_back({"because", Printable(header.reason())});
  if (header.has_doubt()) facts.push_back({"in doubt", Printable(header.doubt())});
  AddSteeringFacts(header, &facts);
  for (const std::string& text : metrics::DescribeDepartures(header)) {
    facts.push_back({"dropped", Printable(text)});
  }
  for (const std::string& text : metrics::MainExplanations(header)) {
    facts.push_back({"verdict", Printable(text)});
  }
  if (!header.verdicts().empty()) facts.push_back({"used", metrics::DescribeSeedsUsed(header)});
  for (const std::string& text : header.warnings()) facts.push_back({"warning", Printable(text)});
  AddSourceFacts(header.sources(), &facts);
  facts.push_back({"directory", Printable(header.dir())});
  return absl::StrCat(RunTitle(header.id(), header.name(), style), " ", phrase,
                      TotalSeeds(header.counts()) > 0 ? ": " : "",
                      DescribeCounts(header.counts(), style), "\n", FormatFacts(facts, style));
}

std::string DescribeWarnings(const pb::Run& header) {
  std::string lines;
  for (const std::string& text : header.warnings()) {
    absl::StrAppend(&lines, "seedbed: warning: ", Printable(text), "\n");
  }
  return lines;
}

std::string DescribeFailures(const RunMirror& run, const Style& style) {
  constexpr int kMostDescribed = 3;
  std::string text;
  std::set<std::string> tails;
  for (const int id : run.Failures(kMostDescribed)) {
    const pb::Attempt* attempt = LatestAttempt(run.task(id));
    const bool new_tail =
        attempt != nullptr && tails.insert(absl::StrJoin(attempt->stderr_tail(), "\n")).second;
    absl::StrAppend(&text, DescribeFailure(run.task(id), new_tail, style), "\n");
  }
  if (const int more = run.header().counts().failed() - kMostDescribed; more > 0) {
    absl::StrAppend(&text, "and ", more, " more failed\n\n");
  }
  return text;
}

std::string SuggestCause(const RunMirror& run) {
  constexpr size_t kMostLookedAt = 100;
  const auto first_few = [&](pb::State state) {
    return run.seeds(state) | std::views::take(kMostLookedAt) |
           std::views::transform([&](int id) -> const pb::Task& { return run.task(id); });
  };
  if (std::ranges::any_of(first_few(pb::STATE_FAILED), LackedAFile) &&
      Exists(SnapshotDir(run.header().dir()))) {
    return "seedbed: the seeds ran in a snapshot, a copy of the working directory; if the command "
           "works by hand, try --no-snapshot\n";
  }
  if (run.header().state() == pb::STATE_SUCCEEDED &&
      std::ranges::all_of(first_few(pb::STATE_SUCCEEDED), LeftNothing)) {
    return "seedbed: no seed wrote to its directory. If the trainer writes files, seeds may be "
           "overwriting each other's: give it {dir} as its output folder, or add --chdir {dir}\n";
  }
  return "";
}

std::string SuggestCommands(const RunMirror& run, const Style& style) {
  const pb::Run& header = run.header();
  std::vector<Row> rows;
  const auto add = [&](const std::vector<std::string>& words, absl::string_view purpose) {
    rows.push_back({style.Paint("seedbed " + Printable(ShellJoin(words)), Ink::kBold),
                    style.Paint(absl::StrCat("# ", purpose), Ink::kDim)});
  };
  if (const std::vector<int> failed = run.Failures(1); !failed.empty()) {
    add({"logs", header.id(), TaskLabel(run.task(failed[0]))}, "all that it printed");
  }
  if (!HasEnded(header.state())) {
    if (header.paused()) add({"resume", header.id()}, "let it go on");
    add({"attach", header.id()}, "follow it");
    add({"cancel", header.id()}, "stop it");
  } else if (header.lacks_scores()) {
    add({"report", header.id(), "--key", "KEY"},
        "by a key that was seen; to stop by it needs a new run");
    add({"resume", header.id()}, "decide again, once the seeds' files have this key");
  } else if (header.state() != pb::STATE_SUCCEEDED) {
    add({"resume", header.id()}, header.has_stopping_rule()
                                     ? "go on until the statistics suffice"
                                     : "run the seeds that have not succeeded");
  }
  return rows.empty() ? "" : "Next:\n" + FormatColumns(rows, "  ");
}

}  // namespace seedbed::follow
