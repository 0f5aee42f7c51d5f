#include "coordinator/compose/defaults_list.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/group_choices.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/limits.h"

namespace seedbed::compose {
namespace {

// `head` and `tail` with `separator` between them, if neither is empty.
std::string Between(absl::string_view head, absl::string_view separator, absl::string_view tail) {
  return absl::StrCat(head, head.empty() || tail.empty() ? "" : separator, tail);
}

std::string AsPackage(absl::string_view group) { return absl::StrReplaceAll(group, {{"/", "."}}); }

// The group and the package that a defaults list's items are relative to.
struct Scope {
  std::string group;
  std::string package;
  bool interpolated = false;  // Whether an interpolation chose this config, or one above it.
};

// An item of a defaults list, in its scope.
class Item {
 public:
  Item(Default written, const Scope& scope) : entry(std::move(written)), scope_(&scope) {
    if (entry.package == "_here_") entry.package = "";
    if (entry.package && absl::StrContains(*entry.package, "_group_")) {
      entry.package =
          "_global_." + absl::StrReplaceAll(*entry.package, {{"_group_", AsPackage(Group())}});
    }
  }

  std::string Group() const { return FromRoot(WrittenGroup()); }
  std::string ConfigPath() const {
    return entry.is_group ? absl::StrCat(Group(), "/", entry.choice.Str())
                          : FromRoot(absl::StripPrefix(entry.path, "/"));
  }

  // The item's own `@package` wins over the file's header, and that over its group.
  std::string Package(const std::optional<std::string>& header) const {
    constexpr absl::string_view kGlobal = "_global_";
    std::string package = Between(
        scope_->package, ".", entry.package.value_or(header.value_or(AsPackage(WrittenGroup()))));
    const size_t global = package.rfind(kGlobal.data(), std::string::npos, kGlobal.size());
    if (global == std::string::npos) return package;
    return package.substr(std::min(global + kGlobal.size() + 1, package.size()));
  }

  // The key by which an override names this item, whatever the file's `@package`.
  std::string Key() const {
    const std::string package = Package(std::nullopt);
    if (package == AsPackage(Group())) return Group();
    return absl::StrCat(Group(), "@", package.empty() ? "_global_" : package);
  }

  // The option or the path, whichever may be an interpolation.
  Value Name() const { return entry.is_group ? entry.choice : Value::String(ConfigPath()); }
  const Origin& origin() const { return entry.is_group ? entry.choice.origin() : entry.origin; }

  Default entry;

 private:
  absl::string_view WrittenGroup() const {
    const absl::string_view path = absl::StripPrefix(entry.path, "/");
    if (entry.is_group) return path;
    return absl::StrContains(path, '/') ? path.substr(0, path.rfind('/')) : "";
  }
  std::string FromRoot(absl::string_view path) const {
    return Between(absl::StartsWith(entry.path, "/") ? "" : scope_->group, "/", path);
  }

  const Scope* scope_;
};

// Walks the tree of defaults lists from its last item to its first, so that an
// `override` is known before the item that it overrides is reached.
class Expander {
 public:
  Expander(Repository& repository, Surroundings& surroundings)
      : repository_(repository), surroundings_(surroundings) {}

  absl::StatusOr<DefaultsList> Run(const std::string& config_name,
                                   const std::vector<Override>& overrides) {
    DefaultsList list;
    for (const Override& override : overrides) {
      if (override.value.kind == Element::Kind::kDict || !repository_.HasGroup(override.key)) {
        list.value_overrides.push_back(&override);
      } else {
        RETURN_IF_ERROR(Locate(NoteGroupOverride(override), override.origin));
      }
    }
    const Scope root;
    RETURN_IF_ERROR(Visit(Item({.path = config_name}, root), Role::kPrimary, list.configs));
    RETURN_IF_ERROR(Visit(Item({.path = "hydra/config"}, root), Role::kHydra, list.configs));
    RETURN_IF_ERROR(choices_.CheckAllUsed());
    std::ranges::reverse(list.configs);
    list.choices = choices_.taken();
    return list;
  }

 private:
  enum class Role : uint8_t { kPrimary, kHydra, kOther, kInterpolated };
  // Configs in the reverse of their order of merging.
  using Reversed = std::vector<PlacedConfig>;

  absl::Status NoteGroupOverride(const Override& override) {
    ASSIGN_OR_RETURN(const Value choice, override.value.ToValue(override.origin));
    if (override.action == Override::Action::kForceAdd)
      return Invalid("'++' does not apply to a config group");
    if (override.action == Override::Action::kDelete) {
      if (!choice.is_null() && !choice.is_string())
        return Invalid("the option to delete must be a name");
      choices_.RequestDeletion(override.KeyAndPackage(), choice);
    } else if (!NamesOptions(choice)) {
      return Invalid("'", override.key,
                     "' is a config group, so its value must be an option's name or a list of them",
                     choice.is_null() ? "; to leave it out, write ~" + override.key : "");
    } else if (override.action == Override::Action::kAdd) {
      appended_.push_back({.is_group = true,
                           .path = override.key,
                           .choice = choice,
                           .package = override.package,
                           .origin = override.origin});
    } else {
      choices_.OverrideFromCommandLine(override.KeyAndPackage(), choice);
    }
    return absl::OkStatus();
  }

  absl::Status Visit(const Item& item, Role role, Reversed& out) {
    const NestingLevel level(depth_);
    return Locate(Include(item, role, out), item.origin());
  }

  absl::Status Include(const Item& item, Role role, Reversed& out) {
    if (items_seen_ > kMaxDefaults) {
      return BeyondLimit("the defaults lists expand to more than ", kMaxDefaults, " items");
    }
    const Default& entry = item.entry;
    if (entry.is_group) {
      if (choices_.UseDeletion(item.Key(), entry.choice)) return absl::OkStatus();
      RETURN_IF_ERROR(choices_.Record(item.Key(), entry.choice));
      if (entry.choice.is_null()) return absl::OkStatus();
    }
    const std::string path = item.ConfigPath();
    if (absl::EndsWith(path, "???")) {
      return Invalid("choose an option with ", item.Key(),
                     "=OPTION, one of: ", ListSome(repository_.Options(item.Group()), kNamesShown));
    }
    ASSIGN_OR_RETURN(const ConfigFile* file, repository_.Load(path));
    if (file == nullptr) return entry.is_optional ? absl::OkStatus() : repository_.NotFound(path);

    const PlacedConfig self = {file, item.Package(file->package),
                               role == Role::kPrimary || role == Role::kHydra};
    const Scope scope = {item.Group(), self.package, role == Role::kInterpolated};
    ASSIGN_OR_RETURN(std::vector<Item> items, ItemsOf(*file, scope, role));
    if (items.empty()) {
      if (entry.is_group && !leaves_.insert(item.Key()).second) {
        return Invalid("'", item.Key(), "' appears more than once in the defaults list");
      }
      out.push_back(self);
      return absl::OkStatus();
    }
    if (depth_ >= kMaxNesting) {
      return Invalid("defaults lists include each other in a cycle, or more than ", kMaxNesting,
                     " deep, through '", path, "'");
    }
    return IncludeAll(std::move(items), self, scope, out);
  }

  // A file's items and the command line's additions, without the `override`s, which are noted.
  absl::StatusOr<std::vector<Item>> ItemsOf(const ConfigFile& file, const Scope& scope, Role role) {
    items_seen_ += file.defaults.size();
    std::vector<Item> items;
    const Default* last_override = nullptr;
    bool has_self = false;
    for (const Default& entry : file.defaults) {
      absl::Status status;
      if (entry.is_self()) {
        if (std::exchange(has_self, true)) status = Invalid("_self_ appears twice");
      } else if (entry.is_override) {
        if (scope.interpolated)
          status = Invalid("a config that an interpolation chooses cannot hold an 'override'");
        choices_.OverrideFromFile(Item(entry, scope).Key(), entry.choice);
        last_override = &entry;
      } else if (last_override != nullptr) {
        status = Invalid("'", entry.path, "' follows 'override ", last_override->path,
                         "'; overrides must end the list");
      }
      RETURN_IF_ERROR(Locate(status, entry.origin));
      if (!entry.is_override) items.emplace_back(entry, scope);
    }
    // Hydra adds no _self_ to a list of only overrides, and so drops the content
    // of such a primary config as soon as the command line appends a group.
    const bool appends = role == Role::kPrimary && !appended_.empty();
    if (!has_self && (!items.empty() || (appends && file.defaults.empty()))) {
      items.emplace_back(Default{.path = "_self_"}, scope);
    }
    if (appends) {
      for (const Default& entry : appended_) items.emplace_back(entry, scope);
    }
    return items;
  }

  absl::Status IncludeAll(std::vector<Item> items, const PlacedConfig& self, const Scope& scope,
                          Reversed& out) {
    const Role role = scope.interpolated ? Role::kInterpolated : Role::kOther;
    std::vector<Reversed> parts(items.size());
    std::vector<size_t> deferred;
    for (size_t i = items.size(); i-- > 0;) {
      Default& entry = items[i].entry;
      if (const Value* choice = entry.is_group ? choices_.UseOverride(items[i].Key()) : nullptr) {
        entry.choice = *choice;
      }
      if (entry.is_self()) {
        parts[i].push_back(self);
      } else if (entry.choice.is_list()) {
        RETURN_IF_ERROR(IncludeOptions(entry, scope, role, parts[i]));
      } else if (IsInterpolation(items[i].Name())) {
        deferred.push_back(i);
      } else {
        RETURN_IF_ERROR(Visit(items[i], role, parts[i]));
      }
    }
    // Interpolated items see the choices made so far, and not each other's.
    for (const size_t i : deferred)
      RETURN_IF_ERROR(Locate(ResolveName(items[i]), items[i].origin()));
    for (const size_t i : deferred) RETURN_IF_ERROR(Visit(items[i], Role::kInterpolated, parts[i]));
    for (auto part = parts.rbegin(); part != parts.rend(); ++part)
      std::ranges::move(*part, std::back_inserter(out));
    return absl::OkStatus();
  }

  absl::Status IncludeOptions(const Default& group, const Scope& scope, Role role, Reversed& out) {
    const std::vector<Value>& options = group.choice.items();
    items_seen_ += options.size();
    for (auto option = options.rbegin(); option != options.rend(); ++option) {
      if (IsInterpolation(*option))
        return Locate(Invalid("a list of options cannot hold an interpolation"), option->origin());
      const Default config = {.path = absl::StrCat(group.path, "/", option->as_string()),
                              .package = group.package,
                              .is_optional = group.is_optional,
                              .origin = option->origin()};
      RETURN_IF_ERROR(Visit(Item(config, scope), role, out));
    }
    return absl::OkStatus();
  }

  absl::Status ResolveName(Item& item) {
    const Value name = item.Name().WithOrigin(item.origin());
    Resolver resolver(choices_.taken(), surroundings_);
    const absl::StatusOr<Value> resolved =
        resolver.Materialize({.value = &name, .parent = &resolver.root()});
    if (!resolved.ok()) {
      const absl::Status error = Invalid(
          "cannot resolve ", Excerpt(name.as_string()),
          ", which in a defaults list sees only the groups' options: ", CauseOf(resolved.status()));
      return IsOnlyKnownToPython(resolved.status()) ? MayExistInPython(error) : error;
    }
    if (!resolved->is_string())
      return Invalid(Excerpt(name.as_string()), " gives ", resolved->KindName(), ", not a name");
    if (item.entry.is_group) {
      item.entry.choice = *resolved;
    } else {
      item.entry.path = resolved->as_string();
    }
    return absl::OkStatus();
  }

  Repository& repository_;
  Surroundings& surroundings_;
  GroupChoices choices_;
  std::vector<Default> appended_;
  absl::flat_hash_set<std::string>
      leaves_;  // Keys of the groups whose option has no defaults list.
  size_t items_seen_ = 0;
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<DefaultsList> ExpandDefaults(const std::string& config_name,
                                            const std::vector<Override>& overrides,
                                            Repository& repository, Surroundings& surroundings) {
  return Expander(repository, surroundings).Run(config_name, overrides);
}

}  // namespace seedbed::compose
