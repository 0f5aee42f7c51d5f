#include "coordinator/compose/repository.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/resolver.h"

namespace seedbed::compose {
namespace {

constexpr absl::string_view kConfigSuffix = ".yaml";

// The primary config's `hydra.searchpath`, which may refer to that file's other keys.
absl::StatusOr<Value> SearchPathIn(const Value& primary, const Request& request) {
  Surroundings surroundings(request);
  Resolver resolver(primary, surroundings);
  ASSIGN_OR_RETURN(const TreeNode* found, resolver.SelectAnywhere("hydra.searchpath"));
  if (found == nullptr || IsMissing(*found->value)) return Value();
  // A lenient request goes on without a folder that only the trainer can name.
  std::vector<Unresolved> unresolved;
  return resolver.Materialize(*found, request.lenient ? &unresolved : nullptr);
}

}  // namespace

absl::StatusOr<Repository> Repository::Open(const Request& request,
                                            const std::vector<Override>& overrides) {
  if (!IsDirectory(request.config_dir)) {
    return absl::NotFoundError(
        absl::StrCat("the config directory ", Excerpt(request.config_dir), " does not exist"));
  }
  Repository repository;
  repository.directories_ = {request.config_dir};
  ASSIGN_OR_RETURN(const ConfigFile* primary, repository.Load(request.config_name));
  if (primary == nullptr) return repository.NotFound(request.config_name);
  if (!primary->content.is_map()) {
    return Locate(Invalid("the primary config must be a map, not a list"),
                  primary->content.origin());
  }
  ASSIGN_OR_RETURN(Value entries, SearchPathIn(primary->content, request));
  if (const auto given = std::ranges::find(overrides, "hydra.searchpath", &Override::Target);
      given != overrides.end()) {
    ASSIGN_OR_RETURN(entries, given->value.ToValue(given->origin));
  }
  RETURN_IF_ERROR(Locate(repository.ExtendSearchPath(entries, request.job.cwd), entries.origin(),
                         "hydra.searchpath"));
  return repository;
}

absl::Status Repository::ExtendSearchPath(const Value& entries, const std::string& cwd) {
  if (entries.is_null()) return absl::OkStatus();
  if (!entries.is_list() || !NamesOptions(entries)) return Invalid("must be a list of strings");
  for (const Value& entry : entries.items()) {
    absl::string_view path = entry.as_string();
    if (absl::ConsumePrefix(&path, "file://") || !absl::StrContains(path, "://")) {
      directories_.push_back(JoinPath(cwd, path));
    } else if (absl::StartsWith(path, "pkg://") || absl::StartsWith(path, "structured://")) {
      python_packages_.emplace_back(path);
    } else {
      return Invalid(Excerpt(path), " starts with neither file:// nor pkg://");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<const ConfigFile*> Repository::Load(const std::string& path) {
  auto found = loaded_.find(path);
  if (found == loaded_.end()) {
    ASSIGN_OR_RETURN(std::optional<ConfigFile> file, Read(absl::StripSuffix(path, kConfigSuffix)));
    if (file) {
      RETURN_IF_ERROR(Locate(budget_.SpendOn(file->content), file->content.origin()));
    }
    found = loaded_.emplace(path, std::move(file)).first;
  }
  return found->second ? &*found->second : nullptr;
}

absl::StatusOr<std::optional<ConfigFile>> Repository::Read(absl::string_view path) {
  const auto own = std::ranges::find(HydraConfigs(), path, &HydraConfig::path);
  const bool is_own = own != HydraConfigs().end();
  if (!is_own || own->source != HydraConfig::Source::kPackage) {
    for (const std::string& directory : directories_) {
      const std::string file = JoinPath(directory, absl::StrCat(path, kConfigSuffix));
      if (!Exists(file) || IsDirectory(file)) continue;
      const absl::StatusOr<std::string> bytes = ReadFile(file, kMaxFileBytes);
      if (!bytes.ok()) return Invalid(bytes.status().message());
      return ParseConfigFile(*bytes, file);
    }
  }
  if (!is_own) return std::nullopt;
  uses_plugin_ = uses_plugin_ || own->source == HydraConfig::Source::kPlugin;
  return ParseConfigFile(own->yaml, absl::StrCat("Hydra's ", path));
}

bool Repository::HasGroup(const std::string& group) const {
  const std::string prefix = group + "/";
  return std::ranges::any_of(
             HydraConfigs(),
             [&](const HydraConfig& own) { return absl::StartsWith(own.path, prefix); }) ||
         std::ranges::any_of(directories_, [&](const std::string& top) {
           return IsDirectory(JoinPath(top, group));
         });
}

std::vector<std::string> Repository::Names(const std::string& group,
                                           absl::string_view suffix) const {
  std::set<std::string> names;
  const auto offer = [&](absl::string_view name) {
    if (absl::ConsumeSuffix(&name, suffix)) names.emplace(name);
  };
  for (const HydraConfig& own : HydraConfigs()) {
    absl::string_view rest = own.path;
    if (!absl::ConsumePrefix(&rest, group.empty() ? "" : group + "/")) continue;
    const size_t slash = rest.find('/');
    offer(slash == absl::string_view::npos ? absl::StrCat(rest, kConfigSuffix)
                                           : std::string(rest.substr(0, slash + 1)));
  }
  for (const std::string& top : directories_) {
    const std::string folder = JoinPath(top, group);
    for (const std::string& name : ListDirectory(folder).value_or(std::vector<std::string>())) {
      offer(IsDirectory(JoinPath(folder, name)) ? name + "/" : name);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> Repository::Options(const std::string& group) const {
  return Names(group, kConfigSuffix);
}

std::vector<std::string> Repository::Subgroups(const std::string& group) const {
  return Names(group, "/");
}

absl::Status Repository::NotFound(const std::string& path) const {
  const std::string group = absl::StrContains(path, '/') ? DirName(path) : "";
  const std::string name(absl::StripSuffix(BaseName(path), kConfigSuffix));
  const std::string problem = absl::StrCat("cannot find the config ", Excerpt(path), " in ",
                                           ListSome(directories_, kNamesShown));
  if (std::ranges::binary_search(Names(group, ".yml"), absl::StripSuffix(name, ".yml"))) {
    return absl::NotFoundError(problem + "; Hydra reads only .yaml files, so rename the .yml one");
  }
  const std::vector<std::string> options = Options(group);
  const std::string parent = absl::StrContains(group, '/') ? DirName(group) : "";
  const std::string hint =
      HasGroup(group) ? DidYouMean(name, options) : DidYouMean(BaseName(group), Subgroups(parent));
  if (!hint.empty() && python_packages_.empty()) return absl::NotFoundError(problem + hint);
  return MayExistInPython(absl::NotFoundError(absl::StrCat(
      problem,
      options.empty() ? "" : absl::StrCat(" (beside it are ", ListSome(options, kNamesShown), ")"),
      "; seedbed cannot see into ",
      python_packages_.empty() ? "a ConfigStore or a plugin"
                               : ListSome(python_packages_, kNamesShown),
      hint)));
}

}  // namespace seedbed::compose
