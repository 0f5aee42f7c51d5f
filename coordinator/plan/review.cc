#include "coordinator/plan/review.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/environment.h"
#include "common/os/files.h"
#include "common/os/subprocess.h"
#include "common/rundir/placeholders.h"
#include "coordinator/plan/paths.h"
#include "metrics/read/seed_metrics.h"

namespace seedbed::plan {
namespace {

// Every part of a command whose placeholders are filled in for a first attempt.
std::string TemplateText(const pb::Command& command) {
  return absl::StrCat(absl::StrJoin(command.args(), "\n"), "\n", absl::StrJoin(command.env(), "\n"),
                      "\n", command.config());
}

absl::Status CheckProgram(const pb::Command& command, const std::string& dir) {
  const std::string& program = command.args(0);
  Environment environment = {"PATH=" + GetEnv("PATH").value_or("/usr/local/bin:/usr/bin:/bin")};
  for (const std::string& entry : command.env()) {
    if (absl::StartsWith(entry, "PATH=")) environment[0] = entry;
  }
  const bool whole_command =
      absl::StrContains(program, ' ') &&
      FindProgram(program.substr(0, program.find(' ')), environment, dir).ok();
  // Only the worker can look for what depends on a placeholder.
  const std::string searched = program + environment[0];
  if (!whole_command && EscapePlaceholders(searched) != searched) return absl::OkStatus();
  absl::Status found = FindProgram(program, environment, dir).status();
  if (!absl::IsNotFound(found)) return found;
  std::string hint;
  if (whole_command) {
    hint = "; no shell is involved, so leave out the quotes, or write sh -c '...'";
  } else if (absl::StrContains(program, '=')) {
    hint = "; a variable is set with --env, and a Hydra override needs --config-name";
  } else if (program == "python" && FindProgram("python3", environment, dir).ok()) {
    hint = "; activate your environment, or use python3";
  } else if (Exists(JoinPath(dir, program))) {
    hint = "; write ./" + program + ", or name its interpreter first";
  }
  return absl::NotFoundError(absl::StrCat(found.message(), hint));
}

// The file in `python -u train.py` or `bash train.sh`. Empty for a command of any other form.
std::string InterpretedScript(const Request& request) {
  const std::vector<std::string>& words = request.command;
  if (words.empty()) return "";
  const std::string program = BaseName(words[0]);
  const bool is_python = absl::StartsWith(program, "python") || words[0] == request.python;
  if (!is_python && program != "sh" && program != "bash") return "";
  const size_t at = words.size() > 1 && words[1] == "-u" ? 2 : 1;
  if (at >= words.size() || absl::StartsWith(words[at], "-")) return "";
  return absl::EndsWith(words[at], is_python ? ".py" : ".sh") ? words[at] : "";
}

absl::Status CheckScript(const Request& request) {
  const std::string script = InterpretedScript(request);
  if (script.empty() || absl::StrContains(script, '{') || Exists(script)) return absl::OkStatus();
  // The seeds may look elsewhere than this process does, or after an earlier run has written it.
  if (!request.chdir.empty() || RealPath(request.data_src) != RealPath("data") ||
      !request.settings.sources().empty()) {
    return absl::OkStatus();
  }
  return Invalid("there is no script ", Printable(script),
                 "; check its path, or run from the project's folder");
}

absl::Status ReviewPrograms(const Request& request, const pb::RunSpec& spec,
                            const Hardware& hardware, std::vector<std::string>* warnings) {
  absl::Status found = CheckPrograms(spec, "");
  // --setup may install the program, and a cluster's workers may have what this machine lacks.
  const bool is_provided = !spec.setup().empty() || !spec.activate().empty() || hardware.ssh;
  bool may_appear = is_provided || !hardware.embedded;
  if (found.ok()) {
    found = CheckScript(request);
    may_appear = may_appear || !request.needs_script;  // bash also looks on PATH.
  }
  if (!request.hydra.config_name.empty() && !Exists(request.hydra.script)) {
    found = Invalid("there is no script ", request.hydra.script,
                    "; run from the project's folder, or pass --script");
    may_appear = false;
  }
  if (found.ok() || !(may_appear || request.dry_run)) return found;
  if (!is_provided) warnings->emplace_back(found.message());
  return absl::OkStatus();
}

absl::Status ReviewPlaceholders(const Request& request, const pb::Command& command,
                                std::set<std::string>* warnings) {
  const std::string text = TemplateText(command);
  if (request.expect_seed && !Mentions(text, "seed") && !absl::StrContains(text, "SEEDBED_SEED")) {
    warnings->insert(
        "nothing mentions {seed}, so every seed runs the same command; that is right only if the "
        "trainer reads SEEDBED_SEED");
  }
  if (Mentions(text, "config") && command.config().empty()) {
    return Invalid("{config} is mentioned, but there is no config; pass --base-config or --set");
  }
  if (!Mentions(text, "config") && !command.config().empty()) {
    warnings->insert("nothing mentions {config}, so --base-config and --set reach no trainer");
  }
  if (Mentions(text, "checkpoint")) {
    warnings->insert("a seed that starts fresh has no {checkpoint}; it belongs in --resume-args");
  }
  return absl::OkStatus();
}

void ReviewEnvironment(const pb::Command& command, std::set<std::string>* warnings) {
  for (const std::string& name : command.passed_env()) {
    if (!GetEnv(name)) warnings->insert("--env " + name + " passes nothing, since it is not set");
  }
  const Environment given = {command.env().begin(), command.env().end()};
  if (GetEnv(given, "CUDA_DEVICE_ORDER").value_or("PCI_BUS_ID") != "PCI_BUS_ID") {
    warnings->insert(
        "--env CUDA_DEVICE_ORDER has no effect, since seeds' cards are numbered by bus");
  }
  if (!GetEnv(given, "CUDA_VISIBLE_DEVICES")) return;
  warnings->insert(
      "--env CUDA_VISIBLE_DEVICES has no effect, since each seed is given its own; to choose the "
      "cards, export it where seedbed or its worker starts");
}

// Refuses the keys and patterns that the built-in monitor would refuse after the seeds had started.
absl::Status ReviewMonitor(const pb::RunSpec& spec) {
  std::map<std::string, std::string> key_by_column;
  for (const std::string& key : spec.monitor_keys()) {
    const auto& [column, first] =
        *key_by_column.try_emplace(absl::StrReplaceAll(key, {{"/", "_"}}), key).first;
    if (first == key) continue;
    return Invalid("--monitor-key: '", first, "' and '", key, "' would both be written as '",
                   column, "'; drop one");
  }
  RETURN_IF_ERROR(
      metrics::CheckMetricPatterns({spec.metric_patterns().begin(), spec.metric_patterns().end()}));
  return metrics::CheckPatterns({spec.metrics_from().begin(), spec.metrics_from().end()});
}

void ReviewAxes(const Request& request, std::set<std::string>* warnings) {
  if (request.axes.empty()) return;
  std::string text = absl::StrJoin(request.command, "\n");
  std::set<std::string> words(request.command.begin(), request.command.end());
  const auto add = [&](const VariantRequest& variant) {
    words.insert(variant.args.begin(), variant.args.end());
    for (const auto* part : {&variant.args, &variant.env, &variant.overrides, &variant.settings}) {
      absl::StrAppend(&text, "\n", absl::StrJoin(*part, "\n"));
    }
  };
  std::ranges::for_each(request.variants, add);
  add(request.shared);
  for (const std::string& path : request.base_configs) {
    text += DecodeText(ReadFile(path).value_or(""));
  }
  for (const Axis& axis : request.axes) {
    if (std::ranges::count(axis.values, "") > 0 && words.contains("{" + axis.name + "}")) {
      warnings->insert(absl::StrCat(
          "the empty value of --vary ", axis.name,
          " is passed as an empty argument; to leave a flag out, use a sweep file with "
          "'variants: {without: , with: {args: --FLAG}}'"));
    }
    if (Mentions(text, axis.name) || Mentions(text, "variant")) continue;
    warnings->insert(absl::StrCat("nothing mentions {", axis.name, "}, so --vary ", axis.name,
                                  " gives variants that run the same command"));
  }
}

void ReviewPaths(const Request& request, const pb::RunSpec& spec, std::set<std::string>* warnings) {
  if (RealPath(request.data_src) != RealPath("data")) {
    if (!spec.has_snapshot()) {
      warnings->insert("with --no-snapshot the seeds' ./data is this one, and not --data-src");
    } else if (!Exists(request.data_src)) {
      warnings->insert("--data-src: there is no " + request.data_src + " yet");
    }
  }
  if (!spec.has_snapshot()) return;
  if (absl::StrContains(spec.dir(), ':')) {
    warnings->insert(
        "the run directory's path has a colon, and so cannot be on PYTHONPATH; an "
        "editable install will then lead past the snapshot");
  }
  for (const std::string& arg : spec.variants(0).train().args()) {
    const std::string path = arg.substr(arg.find('=') + 1);
    if (absl::StartsWith(path, "../") && Exists(path)) {
      warnings->insert(absl::StrCat("seeds start in the snapshot, from which ", path,
                                    " leads elsewhere; write ", AbsolutePath(path)));
    }
  }
}

}  // namespace

absl::Status CheckPrograms(const pb::RunSpec& spec, const std::string& dir) {
  for (const pb::Variant& variant : spec.variants()) {
    RETURN_IF_ERROR(CheckProgram(variant.train(), dir));
  }
  return absl::OkStatus();
}

absl::Status Review(const Request& request, const pb::RunSpec& spec, const Hardware& hardware,
                    std::vector<std::string>* warnings) {
  RETURN_IF_ERROR(ReviewPrograms(request, spec, hardware, warnings));
  RETURN_IF_ERROR(ReviewMonitor(spec));
  std::set<std::string> found;
  for (const pb::Variant& variant : spec.variants()) {
    RETURN_IF_ERROR(ReviewPlaceholders(request, variant.train(), &found));
    ReviewEnvironment(variant.train(), &found);
  }
  ReviewAxes(request, &found);
  ReviewPaths(request, spec, &found);
  if (spec.diffusion_policy() && spec.failure().max_retries() > 0) {
    found.insert(
        absl::StrCat(kExtraEpochs, "; a retried seed may so train longer than the others"));
  }
  warnings->insert(warnings->end(), found.begin(), found.end());
  return absl::OkStatus();
}

}  // namespace seedbed::plan
