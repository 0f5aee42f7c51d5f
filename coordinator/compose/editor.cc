#include "coordinator/compose/editor.h"

#include <deque>
#include <utility>
#include <vector>

#include "common/base/status.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/tree.h"

namespace seedbed::compose {
namespace {

absl::Status UnknownKey(const TreeNode& container, absl::string_view key) {
  return Invalid(DescribeAbsentKey(*container.value, container.Path(), key),
                 container.value->is_map() ? " (put '+' before the override to add a key)" : "");
}

bool IsSet(const TreeNode* node) {
  return node != nullptr && !node->value->is_null() && !IsMissing(*node->value);
}

// Hydra puts the containers of a file at the root package into the config without copying them.
// If that file is included again, they are merged into themselves, which changes nothing.
// Replacing them in `source` by `???` has the same effect.
void SkipLentContainers(const Value& target, Value& source) {
  for (size_t i = 0; i < source.entries().size(); ++i) {
    Value& own = source.value_at(i);
    const Value* present = target.Find(source.entries()[i].key);
    if (present == nullptr || !own.is_container() || present->kind() != own.kind()) continue;
    if (present->origin().source == own.origin().source &&
        present->origin().line == own.origin().line) {
      own = Value::String("???");
    } else if (own.is_map()) {
      SkipLentContainers(*present, own);
    }
  }
}

}  // namespace

absl::Status Editor::Merge(const PlacedConfig& placed) {
  const Origin& origin = placed.file->content.origin();
  RETURN_IF_ERROR(Locate(budget_.SpendOn(placed.file->content), origin));
  Value source = placed.file->content;
  if (!placed.package.empty()) {
    const std::vector<std::string> keys = SplitKeyPath(placed.package);
    RETURN_IF_ERROR(Locate(CheckNesting(static_cast<int>(keys.size())), origin));
    RETURN_IF_ERROR(Locate(budget_.Spend(2 * keys.size(), placed.package.size()), origin));
    for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
      Value outer = Value::Map().WithOrigin(origin);
      outer.Set(Value::String(*key).WithOrigin(origin), std::move(source));
      source = std::move(outer);
    }
  }
  const Value* search_path = FindPath(source, "hydra.searchpath");
  if (search_path != nullptr && !search_path->is_null() && !IsMissing(*search_path) &&
      !placed.may_set_search_path) {
    return Locate(Invalid("only the primary config may set this"), search_path->origin(),
                  "hydra.searchpath");
  }
  if (placed.package.empty() && source.is_map()) SkipLentContainers(config_, source);
  return MergeInto(config_, {.value = &config_}, std::move(source), /*may_add=*/true);
}

absl::Status Editor::MergeInto(Value& target, const TreeNode& at, Value source, bool may_add) {
  if (IsInterpolation(target) && (source.is_container() || IsMissing(source))) {
    RETURN_IF_ERROR(CopyReferredContainer(target, at));
  }
  if (IsMissing(source)) return absl::OkStatus();
  if (!target.is_container() || !source.is_container()) {
    target = std::move(source);
  } else if (target.kind() != source.kind()) {
    return Locate(Invalid("cannot merge ", source.KindName(), " into ", target.KindName(),
                          target.origin().source ? " from " + target.origin().ToString() : ""),
                  source.origin(), at.Path());
  } else if (target.is_list()) {
    target.items() = std::move(source.items());
  } else {
    return MergeMaps(target, at, std::move(source), may_add);
  }
  return absl::OkStatus();
}

absl::Status Editor::MergeMaps(Value& target, const TreeNode& at, Value source, bool may_add) {
  for (size_t i = 0; i < source.entries().size(); ++i) {
    const Value& key = source.entries()[i].key;
    if (Value* present = target.Find(key)) {
      RETURN_IF_ERROR(
          MergeInto(*present, {present, &at, key.Str()}, std::move(source.value_at(i)), may_add));
    } else if (may_add) {
      target.Set(key, std::move(source.value_at(i)));
    } else {
      return UnknownKey(at, key.Str());
    }
  }
  return absl::OkStatus();
}

// Merging into `${a}` merges into a copy of `a` as it is now, if that is a container.
absl::Status Editor::CopyReferredContainer(Value& target, const TreeNode& at) {
  Resolver resolver(config_, surroundings_);
  const absl::StatusOr<const TreeNode*> referred = resolver.Dereference(at);
  if (!referred.ok())
    return absl::IsResourceExhausted(referred.status()) ? referred.status() : absl::OkStatus();
  if (!(*referred)->HasChildren()) return absl::OkStatus();
  const TreeSize size = Measure(*(*referred)->value);
  RETURN_IF_ERROR(Locate(CheckNesting(size.depth), target.origin(), at.Path()));
  RETURN_IF_ERROR(Locate(budget_.Spend(size.values, size.text_bytes), target.origin(), at.Path()));
  target = *(*referred)->value;
  return absl::OkStatus();
}

absl::Status Editor::Apply(const Override& override, bool may_add) {
  if (override.package)
    return Invalid("'@' goes with a config group, and '", override.key, "' is none");
  ASSIGN_OR_RETURN(Value value, override.value.ToValue(override.origin));
  if (override.action == Override::Action::kDelete) return Delete(override.key, value);
  RETURN_IF_ERROR(CheckInterpolations({.value = &value, .key = override.key}));
  if (override.action == Override::Action::kAdd) RETURN_IF_ERROR(CheckAddable(override, value));
  return Update(override.key, std::move(value),
                may_add || override.action != Override::Action::kChange);
}

absl::Status Editor::CheckAddable(const Override& override, const Value& value) {
  Resolver resolver(config_, surroundings_);
  const absl::StatusOr<const TreeNode*> present = resolver.SelectAnywhere(override.key);
  if (!present.ok() && !IsOnlyKnownToPython(present.status())) return present.status();
  if (value.is_container() || (present.ok() && !IsSet(*present))) return absl::OkStatus();
  return Invalid("'", override.key,
                 "' has a value already; drop the '+', or write '++' to add or replace");
}

absl::Status Editor::Update(const std::string& path, Value value, bool may_add) {
  const std::vector<std::string> keys = SplitKeyPath(path);
  RETURN_IF_ERROR(CheckNesting(static_cast<int>(keys.size())));
  std::deque<TreeNode> trail = {{.value = &config_}};
  Value* at = &config_;
  for (const std::string& key : keys) {
    if (!at->is_container()) {
      if (!may_add) {
        return Invalid(
            "cannot set '", path, "': '", trail.back().Path(), "' is ",
            IsInterpolation(*at) ? "an interpolation; set what it refers to" : at->KindName());
      }
      *at = Value::Map().WithOrigin(value.origin());
    }
    Value* child = FindChild(*at, key);
    if (child == nullptr && (!may_add || at->is_list())) return UnknownKey(trail.back(), key);
    at = child != nullptr ? child : &at->Set(key, Value());
    trail.push_back({at, &trail.back(), key});
  }
  if (at->is_container() && value.is_container())
    return MergeInto(*at, trail.back(), std::move(value), may_add);
  *at = std::move(value);
  return absl::OkStatus();
}

absl::Status Editor::Delete(const std::string& path, const Value& expected) {
  const size_t dot = path.rfind('.');
  const std::string key = path.substr(dot + 1);
  Resolver resolver(config_, surroundings_);
  ASSIGN_OR_RETURN(const TreeNode* parent,
                   resolver.SelectAnywhere(dot == std::string::npos ? "" : path.substr(0, dot)));
  if (parent == nullptr || !parent->HasChildren())
    return Invalid("cannot delete '", path, "': there is no such key");
  if (parent->value->is_list())
    return Invalid("Hydra cannot delete a list's item; set the whole list");
  if (parent->value->Find(key) == nullptr) {
    return Invalid("cannot delete: ", DescribeAbsentKey(*parent->value, parent->Path(), key));
  }
  const absl::StatusOr<const TreeNode*> present = resolver.SelectAnywhere(path);
  if (present.ok()) {
    if (!IsSet(*present))
      return Invalid("Hydra cannot delete '", path, "', which is null or not yet set");
    if (!expected.is_null()) {
      ASSIGN_OR_RETURN(const Value actual, resolver.Materialize(**present));
      if (actual != expected)
        return Invalid("cannot delete '", path, "': it is ", Excerpt(actual.Str()));
    }
  } else if (!IsOnlyKnownToPython(present.status())) {
    return present.status();
  }
  // The resolver sees the config as constant, and is not used again.
  const_cast<Value*>(parent->value)->Erase(Value::String(key));
  return absl::OkStatus();
}

}  // namespace seedbed::compose
