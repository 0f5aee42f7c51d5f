#include "coordinator/plan/freezing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/code/archive.h"
#include "common/code/repository.h"
#include "common/code/source_files.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"
#include "common/rundir/placeholders.h"

namespace seedbed::plan {
namespace {

bool IsOrHoldsSource(const Snapshot::Entry& entry) {
  return NamesSource(entry.name) ||
         std::ranges::any_of(entry.children, NamesSource, &Snapshot::Entry::name);
}

void LeadIntoCopy(const Draft& draft, std::string* word, std::set<std::string>* live) {
  const std::string source = RealPath(draft.spec.snapshot().source());
  const size_t start = word->starts_with('/') ? 0 : word->find('=') + 1;
  const std::string value = word->substr(start);
  const Snapshot::Entry* entry = draft.snapshot->FindCopied(value);
  // Any other file, and any folder, may be meant for output.
  if (entry != nullptr && entry->kind == Snapshot::Entry::Kind::kFile && NamesSource(value)) {
    *word = word->substr(0, start) +
            JoinPath(SnapshotDir("{run_dir}"),
                     EscapePlaceholders(RelativePath(RealPath(value), source)));
    return;
  }
  for (const absl::string_view part : absl::StrSplit(*word, absl::ByAnyChar(" =:;'\""))) {
    entry = draft.snapshot->FindCopied(std::string(part));
    if (entry != nullptr && IsOrHoldsSource(*entry)) live->emplace(part);
  }
}

void WarnOfCodeAmongData(const CodeState& state, Draft* draft) {
  const std::string data = JoinPath(RealPath(draft->spec.snapshot().source()), "data");
  const std::string prefix = RelativePath(data, state.root) + "/";
  std::vector<std::string> live;
  for (auto file = state.files.lower_bound(prefix);
       file != state.files.end() && file->first.starts_with(prefix); ++file) {
    if (NamesSource(file->first) &&
        draft->snapshot->FindCopied(JoinPath(state.root, file->first)) == nullptr) {
      live.push_back(file->first);
    }
  }
  if (live.empty()) return;
  draft->warnings.push_back(
      absl::StrCat("the snapshot only links to data, so ", ListSome(live, 3),
                   " stays live; if that is a Python package, give it an __init__.py"));
}

}  // namespace

absl::Status PlanSnapshot(Draft* draft) {
  pb::Snapshot& facts = *draft->spec.mutable_snapshot();
  facts.set_taken_at_ms(NowMs());
  facts.clear_code();
  ASSIGN_OR_RETURN(draft->snapshot, Snapshot::Survey(facts.source(), facts.data_src(),
                                                     draft->spec.dir(), &draft->warnings));
  RETURN_IF_ERROR(draft->snapshot->CheckSize());
  const std::string project = ProjectOf(draft->spec.variants(0).train(), facts.source());
  if (project != facts.source()) {
    draft->warnings.push_back(
        absl::StrCat("the script lies outside the snapshot, so it stays live and ",
                     "is not recorded; start from ", project, ", or pass --no-snapshot"));
    return absl::OkStatus();
  }
  absl::StatusOr<CodeState> state = ReadCodeState(facts.source());
  if (!state.ok()) {
    draft->warnings.push_back(
        absl::StrCat("the code was not recorded: ", state.status().message()));
    return absl::OkStatus();
  }
  if (state->root != RealPath(facts.source())) {
    draft->warnings.push_back(absl::StrCat(
        "the snapshot has only ", facts.source(), ", and what seeds use of the rest of its ",
        "repository stays live; to freeze that too, start from ", state->root));
  }
  WarnOfCodeAmongData(*state, draft);
  *facts.mutable_code() = state->code;
  draft->code = *std::move(state);
  return absl::OkStatus();
}

void LeadCommandsIntoSnapshot(Draft* draft) {
  std::set<std::string> live;
  for (pb::Variant& variant : *draft->spec.mutable_variants()) {
    for (std::string& word : *variant.mutable_train()->mutable_args()) {
      LeadIntoCopy(*draft, &word, &live);
    }
  }
  for (const std::string& path : live) {
    draft->warnings.push_back(
        absl::StrCat("the command names ", path, ", which stays live in spite of the snapshot; ",
                     "if it is code, write ", RelativePath(RealPath(path), RealPath("."))));
  }
}

absl::Status SettleSentPaths(pb::RunSpec* spec) {
  if (spec->shipping().send().empty()) return absl::OkStatus();
  if (!spec->has_snapshot()) return Invalid("--send adds to the snapshot, and this run has none");
  const std::string& source = spec->snapshot().source();
  for (std::string& path : *spec->mutable_shipping()->mutable_send()) {
    const std::string whole = AbsolutePath(JoinPath(source, path));
    if (whole == source || !IsWithin(whole, source)) {
      return Invalid("--send ", path, " is not inside ", source,
                     "; make a link to it there, and send that");
    }
    const std::string relative = RelativePath(whole, source);
    if (!Exists(IsWithin(whole, JoinPath(source, "data"))
                    ? JoinPath(spec->snapshot().data_src(), RelativePath(relative, "data"))
                    : whole)) {
      return Invalid("--send: there is no ", path, " in ", source);
    }
    path = relative;
  }
  return absl::OkStatus();
}

absl::Status TakeSnapshot(const Draft& draft, const std::string& destination) {
  RETURN_IF_ERROR(draft.snapshot->CopyTo(destination));
  if (!draft.code) return absl::OkStatus();
  const CodeState& state = *draft.code;
  // The snapshot has what is too large for a patch.
  const absl::Status kept = CodeArchive(draft.spec.dir()).Add(state);
  if (!absl::IsInvalidArgument(kept)) RETURN_IF_ERROR(kept);
  if (state.code.commit().empty()) return absl::OkStatus();
  const GitRepository repository(state.root);
  const std::string branch =
      repository.Line({"symbolic-ref", "--short", "-q", "HEAD"}).value_or("");
  return Annotate(repository.Lend(destination, state.code.commit(), branch).status(),
                  "cannot give the snapshot its commit (--no-snapshot runs without one)");
}

}  // namespace seedbed::plan
