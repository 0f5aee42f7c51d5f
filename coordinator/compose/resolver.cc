#include "coordinator/compose/resolver.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/os/environment.h"
#include "coordinator/compose/arithmetic.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/tree.h"

namespace seedbed::compose {
namespace {

bool IsWithin(const TreeNode& node, const Value* ancestor) {
  for (const TreeNode* at = &node; at != nullptr; at = at->parent) {
    if (at->value == ancestor) return true;
  }
  return false;
}

}  // namespace

struct Resolver::Search {
  absl::string_view path;
  bool required = false;
  const Value* hidden = nullptr;  // A node to treat as absent.
};

Surroundings::Surroundings(const Request& request)
    : now(request.now), environment(request.environment), variables_read(request.variables_read) {
  if (!environment) environment = [](const std::string& name) { return GetEnv(name); };
}

Resolver::Resolver(const Value& root, Surroundings& surroundings)
    : root_{.value = &root, .key = ""}, surroundings_(surroundings) {}

const TreeNode& Resolver::Intern(const TreeNode& node) {
  const Value* value = node.value;
  return value == root_.value ? root_ : nodes_.try_emplace(value, node).first->second;
}

absl::StatusOr<const TreeNode*> Resolver::Keep(Value value, const TreeNode& at, bool computed) {
  const TreeSize size = Measure(value);
  RETURN_IF_ERROR(CheckNesting(size.depth));
  RETURN_IF_ERROR(surroundings_.budget.Spend(size.values, size.text_bytes));
  value.set_origin(at.value->origin());
  return &Intern({&kept_.emplace_back(std::move(value)), at.parent, at.key, computed});
}

absl::StatusOr<const TreeNode*> Resolver::KeepComputed(Value value, const TreeNode& at) {
  return Keep(std::move(value), at, /*computed=*/true);
}

absl::StatusOr<const TreeNode*> Resolver::KeepConfig(Value value, const TreeNode& at) {
  RETURN_IF_ERROR(CheckInterpolations({&value, at.parent, at.key}));
  return Keep(std::move(value), at, /*computed=*/false);
}

absl::StatusOr<const TreeNode*> Resolver::Dereference(const TreeNode& node) {
  if (node.computed || !IsInterpolation(*node.value)) return &node;
  const auto [slot, is_new] = results_.try_emplace(node.value, nullptr);
  absl::StatusOr<const TreeNode*>& result = slot->second;
  if (is_new) {
    const absl::StatusOr<Term> term = ParseInterpolation(node.value->as_string());
    result = term.ok() ? Evaluate(*term, node) : term.status();
    if (!result.ok()) result = Locate(result.status(), node.value->origin(), node.Path());
  } else if (result.ok() && *result == nullptr) {
    return Invalid("interpolations form a cycle through '", node.Path(), "'");
  }
  return result;
}

absl::StatusOr<const TreeNode*> Resolver::Require(const TreeNode& from, absl::string_view path) {
  return Follow(from, path, /*required=*/true);
}

absl::StatusOr<const TreeNode*> Resolver::Select(const TreeNode& from, absl::string_view path) {
  return Follow(from, path, /*required=*/false);
}

absl::StatusOr<const TreeNode*> Resolver::SelectAnywhere(absl::string_view path) {
  return Descend(root_, {.path = path});
}

absl::StatusOr<const TreeNode*> Resolver::Follow(const TreeNode& from, absl::string_view path,
                                                 bool required) {
  // The first dot leads to the container of `from`, and each further one a level up.
  const size_t dots = std::min(path.find_first_not_of('.'), path.size());
  const TreeNode* start = dots == 0 ? &root_ : &from;
  for (size_t i = 0; i < dots; ++i) {
    start = start->parent;
    if (start == nullptr) {
      return Invalid("'", path, "' leads above the config's root");
    }
  }
  // A job's config has no `hydra` node; only that node's own values see it.
  const Value* hydra = root_.value->Find("hydra");
  const bool in_sight = hydra == nullptr || !hydra->is_map() || IsWithin(from, hydra);
  return Descend(*start, {path.substr(dots), required, in_sight ? nullptr : hydra});
}

absl::StatusOr<const TreeNode*> Resolver::Descend(const TreeNode& start, const Search& search) {
  if (search.path.empty()) return &start;
  const auto absent = [&search](const auto& explain) -> absl::StatusOr<const TreeNode*> {
    if (!search.required) return nullptr;
    return Invalid("cannot find '", search.path, "': ", explain());
  };
  const TreeNode* at = &start;
  for (std::string& key : SplitKeyPath(search.path)) {
    if (!at->HasChildren()) {
      return absent([at] {
        return absl::StrCat(
            "'", at->Path(), "' is ", at->value->KindName(),
            at->value->is_container() ? " that a resolver made; wrap it in ${oc.create:}" : "");
      });
    }
    const Value* child = FindChild(*at->value, key);
    if (child == nullptr) {
      const auto explain = [&] { return DescribeAbsentKey(*at->value, at->Path(), key); };
      if (at->value->is_list() && !ParseInt(key).ok()) return Invalid(explain());
      return absent(explain);
    }
    if (child == search.hidden) {
      return absent([] { return "outside the hydra node, write ${hydra:KEY}"; });
    }
    at = &Intern({.value = child, .parent = at, .key = std::move(key)});
    if (search.required && IsMissing(*child)) {
      return OnlyPythonKnows("'", at->Path(), "' is mandatory (?\?\?) and not set");
    }
    ASSIGN_OR_RETURN(at, Dereference(*at));
  }
  return at;
}

absl::StatusOr<const TreeNode*> Resolver::Evaluate(const Term& term, const TreeNode& at) {
  const NestingLevel level(depth_);
  RETURN_IF_ERROR(CheckNesting(depth_, kMaxResolutionDepth));
  switch (term.kind) {
    case Term::Kind::kLiteral:
      return KeepComputed(term.literal, at);
    case Term::Kind::kReference:
      return Refer(term, at);
    case Term::Kind::kCall:
      return Call(term, at);
    case Term::Kind::kText:
    case Term::Kind::kName: {
      ASSIGN_OR_RETURN(const std::string text, Join(term, at));
      return KeepComputed(Value::String(text), at);
    }
    default: {
      ASSIGN_OR_RETURN(Value container, Collect(term, at));
      return KeepComputed(std::move(container), at);
    }
  }
}

absl::StatusOr<const TreeNode*> Resolver::Refer(const Term& term, const TreeNode& at) {
  ASSIGN_OR_RETURN(const std::string path, Join(term.parts[0], at));
  ASSIGN_OR_RETURN(const TreeNode* target, Require(at, path));
  if (IsWithin(at, target->value)) {
    return Invalid("'", path, "' contains this very interpolation");
  }
  return target;
}

absl::StatusOr<std::string> Resolver::Join(const Term& term, const TreeNode& at) {
  std::string text;
  for (const Term& part : term.parts) {
    if (part.kind == Term::Kind::kLiteral) {
      text += part.literal.Str();
      continue;
    }
    ASSIGN_OR_RETURN(const TreeNode* node, Evaluate(part, at));
    if (term.kind == Term::Kind::kName && !node->value->is_string()) {
      return Invalid("an interpolation inside a key must give a string, not ",
                     node->value->KindName());
    }
    const std::string piece = node->value->Str();
    RETURN_IF_ERROR(surroundings_.budget.Spend(0, piece.size()));
    text += piece;
  }
  return text;
}

absl::StatusOr<Value> Resolver::Collect(const Term& term, const TreeNode& at) {
  std::vector<Value> items;
  for (const Term& part : term.parts) {
    ASSIGN_OR_RETURN(const TreeNode* node, Evaluate(part, at));
    ASSIGN_OR_RETURN(items.emplace_back(), Materialize(*node));
  }
  if (term.kind == Term::Kind::kList) return Value::List(std::move(items));
  Value map = Value::Map();
  for (size_t i = 0; i < items.size(); i += 2)
    map.Set(std::move(items[i]), std::move(items[i + 1]));
  return map;
}

absl::StatusOr<Value> Resolver::Materialize(const TreeNode& node,
                                            std::vector<Unresolved>* unresolved) {
  if (node.HasChildren()) return MaterializeChildren(Intern(node), unresolved, nullptr);
  if (node.computed || !IsInterpolation(*node.value)) {
    RETURN_IF_ERROR(output_budget_.SpendOn(*node.value));
    return *node.value;
  }
  const absl::StatusOr<const TreeNode*> target = Dereference(node);
  absl::StatusOr<Value> value = target.ok() ? Materialize(**target) : target.status();
  if (value.ok()) return std::move(*value).WithOrigin(node.value->origin());
  if (unresolved == nullptr || !IsOnlyKnownToPython(value.status())) {
    return Locate(value.status(), node.value->origin(), node.Path());
  }
  unresolved->push_back(
      {node.Path(), CauseOf(value.status()), node.value->origin(), IsWithheld(value.status())});
  return *node.value;
}

absl::StatusOr<Value> Resolver::MaterializeJob(std::vector<Unresolved>* unresolved) {
  return MaterializeChildren(root_, unresolved, root_.value->Find("hydra"));
}

absl::StatusOr<Value> Resolver::MaterializeChildren(const TreeNode& container,
                                                    std::vector<Unresolved>* unresolved,
                                                    const Value* skipped) {
  const NestingLevel level(depth_);
  RETURN_IF_ERROR(CheckNesting(depth_, kMaxResolutionDepth));
  RETURN_IF_ERROR(output_budget_.Spend(1, 0));
  const Value& source = *container.value;
  if (!being_copied_.insert(&source).second) {
    return Invalid("interpolations form a cycle through '", container.Path(), "'");
  }
  const absl::Cleanup finish = [&] { being_copied_.erase(&source); };
  Value copy = (source.is_list() ? Value::List() : Value::Map()).WithOrigin(source.origin());
  if (source.is_list()) {
    copy.items().reserve(source.items().size());
    for (const Value& item : source.items()) {
      const TreeNode child = {&item, &container, absl::StrCat(copy.items().size())};
      ASSIGN_OR_RETURN(copy.items().emplace_back(), Materialize(child, unresolved));
    }
    return copy;
  }
  for (const auto& [key, value] : source.entries()) {
    if (&value == skipped) continue;
    RETURN_IF_ERROR(output_budget_.SpendOn(key));
    ASSIGN_OR_RETURN(Value resolved, Materialize({&value, &container, key.Str()}, unresolved));
    copy.Set(key, std::move(resolved));
  }
  return copy;
}

}  // namespace seedbed::compose
