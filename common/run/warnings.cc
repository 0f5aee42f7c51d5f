#include "common/run/warnings.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/run/packing.h"
#include "common/run/resources.h"

namespace seedbed {
namespace {

constexpr int kMostWarnings = 20;
constexpr size_t kMostWarningBytes = 1000;
constexpr size_t kMostTasksNamed = 3;
constexpr char kMovedWarning[] =
    "a seed was started again under another {dir}, on another machine; a trainer that had saved "
    "paths may have lost track of them, as Lightning does of its best checkpoint";

// Each Slurm job's worker has a new name.
const std::string& LastingName(const pb::Machine& machine) {
  return machine.allocation().empty() ? machine.name() : machine.host();
}

// Returns whether there was room.
bool Mention(const std::string& text, int id, std::map<std::string, std::set<int>>* mentions) {
  if (std::ssize(*mentions) >= kMostWarnings && !mentions->contains(text)) return false;
  std::set<int>& ids = (*mentions)[text];
  ids.insert(id);
  // One more than is named tells that there are others.
  if (ids.size() > kMostTasksNamed + 1) ids.erase(std::prev(ids.end()));
  return true;
}

std::string WithTasks(const std::string& text, const std::set<int>& ids,
                      RunWarnings::Labeller label) {
  std::vector<std::string> labels;
  for (const int id : ids) {
    if (labels.size() < kMostTasksNamed) labels.push_back(label(id));
  }
  return absl::StrCat(text, " (", ValidUtf8(absl::StrJoin(labels, ", ")),
                      ids.size() > labels.size() ? " and others)" : ")");
}

}  // namespace

std::string WarningOf(const pb::Machine& machine) {
  if (machine.warning().empty() || machine.warning_is_routine()) return "";
  return absl::StrCat(LastingName(machine), ": ", machine.warning());
}

void AddWarning(const std::string& warning, Sentences* warnings) {
  std::string text = Printable(warning.substr(0, kMostWarningBytes));
  if (text.empty() || warnings->size() >= kMostWarnings) return;
  if (std::ranges::count(*warnings, text) == 0) warnings->Add(std::move(text));
}

void WarnOfDevice(const pb::Machine& machine, const pb::Gpu& gpu, const pb::Resources& need,
                  Sentences* warnings) {
  const auto warn = [&](const char* what, const char* why) {
    AddWarning(absl::StrCat(LastingName(machine), ": ", what, " on its ",
                            gpu.model().empty() ? "GPU" : gpu.model(), ", whose ", why),
               warnings);
  };
  if (gpu.exclusive() && need.gpu_millis() % kWholeGpu > 0) {
    warn("seeds take turns", "compute mode, Exclusive_Process, admits one at a time");
  }
  if (gpu.memory_bytes() == 0 && need.gpu_memory_bytes() > 0) {
    warn("--gpu-memory is not checked", "memory is not known");
  }
}

void NoteWorker(const pb::Machine& machine, const Sentences& gpus, const pb::Resources& need,
                pb::Attempt* attempt) {
  AddWarning(WarningOf(machine), attempt->mutable_warnings());
  for (const std::string& name : gpus) {
    const pb::Gpu* gpu = FindGpu(machine, name);
    if (gpu == nullptr) continue;
    WarnOfDevice(machine, *gpu, need, attempt->mutable_warnings());
    AddWarning(gpu->model(), attempt->mutable_gpu_models());
  }
}

void KeepNotes(const pb::Attempt& other, pb::Attempt* attempt) {
  for (const std::string& text : other.warnings()) AddWarning(text, attempt->mutable_warnings());
  for (const std::string& text : other.gpu_models())
    AddWarning(text, attempt->mutable_gpu_models());
  if (other.has_code() && !attempt->has_code()) *attempt->mutable_code() = other.code();
  if (other.has_packages() && !attempt->has_packages()) attempt->set_packages(other.packages());
  if (other.has_gpu_driver()) attempt->set_gpu_driver(other.gpu_driver());
  KeepPackings(other, attempt);
}

std::string DescribeCode(const pb::Code& code) {
  const std::string id = "id " + code.id().substr(0, 8);
  if (code.commit().empty()) return Printable(id);
  return Printable(absl::StrCat("commit ", code.commit().substr(0, 7),
                                code.dirty() ? " with changes (" + id + ")" : ""));
}

std::vector<const pb::Code*> CodeOfResult(
    const google::protobuf::RepeatedPtrField<pb::Attempt>& attempts) {
  std::vector<const pb::Code*> codes;
  if (attempts.empty() || attempts.rbegin()->outcome() != pb::OUTCOME_SUCCEEDED) return codes;
  if (attempts.rbegin()->superseded()) return codes;
  for (auto attempt = attempts.rbegin(); attempt != attempts.rend(); ++attempt) {
    if (attempt->pid() == 0) continue;
    if (attempt->has_code()) codes.push_back(&attempt->code());
    if (attempt->checkpoint().empty()) break;
  }
  return codes;
}

void RunWarnings::Add(int id, const google::protobuf::RepeatedPtrField<pb::Attempt>& attempts) {
  const auto standing = std::find_if(attempts.rbegin(), attempts.rend(), [](const auto& attempt) {
                          return attempt.superseded();
                        }).base();
  if (standing == attempts.end()) return;
  const pb::Attempt* last_started = nullptr;
  for (const pb::Attempt& attempt : std::ranges::subrange(standing, attempts.end())) {
    for (const std::string& text : attempt.warnings())
      overflowed_ |= !Mention(text, id, &warnings_);
    // One that has not started may yet be refused, and go elsewhere.
    if (attempt.pid() == 0) continue;
    for (const std::string& model : attempt.gpu_models()) Mention(model, id, &models_);
    const pb::Attempt* const before = std::exchange(last_started, &attempt);
    if (before != nullptr && before->workspace_dir() != attempt.workspace_dir()) {
      overflowed_ |= !Mention(kMovedWarning, id, &warnings_);
    }
  }
  if (!attempts.empty() && attempts.rbegin()->has_packages() &&
      attempts.rbegin()->outcome() == pb::OUTCOME_SUCCEEDED) {
    Mention(attempts.rbegin()->packages(), id, &packages_);
  }
  for (const pb::Code* code : CodeOfResult(attempts)) {
    if (Mention(code->id(), id, &codes_) && !code_names_.contains(code->id())) {
      code_names_[code->id()] = DescribeCode(*code);
    }
  }
}

Sentences RunWarnings::Describe(const Sentences& planned, Labeller label) const {
  Sentences sentences;
  for (const std::string& text : planned) {
    if (!warnings_.contains(text)) *sentences.Add() = text;
  }
  for (const auto& [text, ids] : warnings_) sentences.Add(WithTasks(text, ids, label));
  if (overflowed_) sentences.Add("there are more warnings, with the attempts in run.json");
  for (std::string& text : DescribeDifferences(label)) sentences.Add(std::move(text));
  return sentences;
}

std::vector<std::string> RunWarnings::DescribeDifferences(Labeller label) const {
  std::vector<std::string> texts = {DescribeModels(label), DescribeCodes(label),
                                    DescribePackages(label)};
  std::erase(texts, "");
  return texts;
}

std::string RunWarnings::DescribePackages(Labeller label) const {
  if (packages_.size() < 2) return "";
  std::string text = "seeds ran with different Python packages, which can change their results: ";
  for (const auto& [packages, ids] : packages_) {
    absl::StrAppend(&text, WithTasks("id " + packages.substr(0, 8), ids, label), "; ");
  }
  return text + "'seedbed show' lists them";
}

std::string RunWarnings::DescribeCodes(Labeller label) const {
  if (codes_.size() < 2) return "";
  std::multimap<int, std::string> by_first_task;
  for (const auto& [code, ids] : codes_) {
    by_first_task.emplace(*ids.begin(), WithTasks(code_names_.at(code), ids, label));
  }
  std::string text = "seeds ran different code, so their results may not belong together: ";
  for (const auto& [id, part] : by_first_task) absl::StrAppend(&text, part, "; ");
  return text +
         "'seedbed show' names the files that differ in a run, and 'seedbed diff' between runs";
}

std::string RunWarnings::DescribeModels(Labeller label) const {
  if (models_.size() < 2) return "";
  std::vector<std::string> parts;
  parts.reserve(models_.size());
  for (const auto& [model, ids] : models_) parts.push_back(WithTasks(model, ids, label));
  return "seeds ran on different models of GPU, which can change their results: " +
         absl::StrJoin(parts, "; ");
}

}  // namespace seedbed
