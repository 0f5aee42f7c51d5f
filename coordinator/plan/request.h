// What a user asked for, before any default is filled in or any file is read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/run/roster.h"

namespace seedbed::plan {

// For one seed. What is absent gets its default.
struct ResourceRequest {
  std::optional<int64_t> cpu_millis;
  std::optional<int64_t> gpu_millis;
  std::optional<int64_t> memory_bytes;
  std::optional<int64_t> gpu_memory_bytes;
};

// What `--vary` gives to `{NAME}` in one variant.
using VariedValues = std::vector<std::pair<std::string, std::string>>;

// What sets one variant apart. Its strings are templates.
struct VariantRequest {
  std::string name;
  // See Variant.source_variant.
  std::string source_variant;
  VariedValues values;
  // Each axis, and the variant's value on it.
  std::vector<std::pair<std::string, std::string>> coordinates;
  // Appended to the command.
  std::vector<std::string> args;
  // NAME=VALUE, or NAME for the submitter's.
  std::vector<std::string> env;
  // Hydra's.
  std::vector<std::string> overrides;
  // KEY=VALUE, for `{config}`.
  std::vector<std::string> settings;
  ResourceRequest resources;
};

// One `--vary NAME=A,B`.
struct Axis {
  std::string name;
  std::vector<std::string> values;
};

// The run is a Hydra project's if `config_name` is not empty.
struct HydraProject {
  std::string config_name;
  // These two are looked for when empty.
  std::string config_dir;
  std::string seed_key;
  std::string script = "train.py";
};

// A run's settings with the documented defaults.
pb::RunSpec DefaultSettings();

struct Request {
  // What passes into the spec as it is: the policies, the placement, `setup` and so on.
  pb::RunSpec settings = DefaultSettings();

  // These two are made up when empty.
  std::string name;
  std::string run_dir;
  std::vector<int64_t> seeds = {42, 43, 44};
  // Whether to warn when the command does not depend on the seed.
  bool expect_seed = true;
  // Whether a script that is missing is an error, and not only worth a warning.
  bool needs_script = false;

  // Either a command or a Hydra project.
  std::vector<std::string> command;
  HydraProject hydra;
  std::string python = "python";
  std::vector<std::string> base_configs;
  std::vector<std::string> resume_args;
  std::string checkpoint_pattern;
  // A template; empty for the working directory.
  std::string chdir;

  // The run has each of `variants` at each combination of `axes` and of Hydra's sweep overrides.
  // `shared` is applied to all of them, last.
  std::vector<VariantRequest> variants = {{}};
  std::vector<Axis> axes;
  VariantRequest shared;
  // Under --each, all of that is at each of these.
  std::vector<VariantRequest> source_variants;

  bool monitor = true;
  // For `sh -c`; empty for the built-in monitor.
  std::string monitor_command;

  // For a stopping rule. By default its key's name decides.
  std::optional<bool> minimize;

  std::optional<bool> snapshot;
  std::string data_src = "data";

  // A program that cannot be found is then only a warning.
  bool dry_run = false;
};

}  // namespace seedbed::plan
