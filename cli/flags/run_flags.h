// The flags that describe a run, in groups that front ends share, and what each means.
//
// An Apply function changes only what `args` mention, so that it can be called for a sweep file
// and then for the command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/flags/flags.h"
#include "coordinator/plan/request.h"

namespace seedbed {

// --num-gpus, --num-cpus, --memory and --gpu-memory; with --env and --set, all that a variant has
// of its own.
FlagTable ResourceFlags();
absl::Status ApplyVariantFlags(const Args& args, plan::VariantRequest* variant);

// What any front end may offer: ResourceFlags, and where and how tasks are started and stopped.
FlagTable TaskFlags();
// All of `seedbed run`'s, with those of the pool and the output.
FlagTable RunFlags();
// Those of RunFlags that have these names.
FlagTable SomeRunFlags(const std::vector<std::string>& names);
// For any of RunFlags. A variant's go to `request->shared`.
absl::Status ApplyRunFlags(const Args& args, plan::Request* request);

// Adds an axis, or replaces the one of that name.
void SetAxis(plan::Axis axis, plan::Request* request);

// Reads --minimize or --maximize, if one is given.
absl::Status ApplyDirection(const Args& args, std::optional<bool>* minimize);

}  // namespace seedbed
