#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "coordinator/compose/compose.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/tree.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// What all the resolvers of one composition share.
struct Surroundings {
  explicit Surroundings(const Request& request);

  absl::Time now;
  EnvLookup environment;
  std::set<std::string>* variables_read = nullptr;
  // Why a variable that the job sets for itself has no value here.
  std::map<std::string, absl::Status> unknown_variables;
  bool withhold_secrets = false;
  Budget budget;  // For every value that resolving computes.
};

// Resolves the interpolations of one tree, each at most once. The tree must not
// change while a Resolver is in use; the nodes that it returns live as long as it.
class Resolver {
 public:
  Resolver(const Value& root, Surroundings& surroundings);
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;

  const TreeNode& root() const { return root_; }
  Surroundings& surroundings() { return surroundings_; }

  // A copy with everything resolved. Given `unresolved`, a value that only
  // Python can know is listed there and copied as it is written.
  absl::StatusOr<Value> Materialize(const TreeNode& node,
                                    std::vector<Unresolved>* unresolved = nullptr);
  // The same for a job's config, which is the root without its `hydra` node.
  absl::StatusOr<Value> MaterializeJob(std::vector<Unresolved>* unresolved);

  // What `node` stands for: itself, unless it is an interpolation.
  absl::StatusOr<const TreeNode*> Dereference(const TreeNode& node);

  // Follows `path` as the interpolation at `from` would, and dereferences its
  // end. Where nothing is there, Require fails and Select returns null; Require
  // also fails on `???`.
  absl::StatusOr<const TreeNode*> Require(const TreeNode& from, absl::string_view path);
  absl::StatusOr<const TreeNode*> Select(const TreeNode& from, absl::string_view path);
  // Select from the root, with the `hydra` node in sight.
  absl::StatusOr<const TreeNode*> SelectAnywhere(absl::string_view path);

  // The value of `term` as a part of the interpolation at `at`.
  absl::StatusOr<const TreeNode*> Evaluate(const Term& term, const TreeNode& at);
  // Stores a resolver's result: as a plain value, or as a config that stands in
  // for `at` and may hold interpolations of its own.
  absl::StatusOr<const TreeNode*> KeepComputed(Value value, const TreeNode& at);
  absl::StatusOr<const TreeNode*> KeepConfig(Value value, const TreeNode& at);

 private:
  struct Search;

  const TreeNode& Intern(const TreeNode& node);
  absl::StatusOr<const TreeNode*> Keep(Value value, const TreeNode& at, bool computed);
  absl::StatusOr<const TreeNode*> Follow(const TreeNode& from, absl::string_view path,
                                         bool required);
  absl::StatusOr<const TreeNode*> Descend(const TreeNode& start, const Search& search);
  absl::StatusOr<const TreeNode*> Refer(const Term& term, const TreeNode& at);
  // The value of `${name:arguments}`, for OmegaConf's `oc.*`, Hydra's `now` and `hydra`, and
  // `eval`, all in builtin_resolvers.cc. Any other name is known only to Python.
  absl::StatusOr<const TreeNode*> Call(const Term& term, const TreeNode& at);
  absl::StatusOr<std::string> Join(const Term& term, const TreeNode& at);
  absl::StatusOr<Value> Collect(const Term& term, const TreeNode& at);
  absl::StatusOr<Value> MaterializeChildren(const TreeNode& container,
                                            std::vector<Unresolved>* unresolved,
                                            const Value* skipped);

  TreeNode root_;
  Surroundings& surroundings_;
  absl::node_hash_map<const Value*, TreeNode> nodes_;
  // Each interpolation's result; a null node while it is being resolved.
  absl::node_hash_map<const Value*, absl::StatusOr<const TreeNode*>> results_;
  absl::flat_hash_set<const Value*> being_copied_;
  std::deque<Value> kept_;
  Budget output_budget_;
  int depth_ = 0;
};

}  // namespace seedbed::compose
