#include "common/run/warnings.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/run/resources.h"

namespace seedbed {
namespace {

constexpr int kMostWarnings = 20;
constexpr size_t kMostWarningBytes = 1000;
constexpr size_t kMostTasksNamed = 3;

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
}

void RunWarnings::Add(int id, const google::protobuf::RepeatedPtrField<pb::Attempt>& attempts) {
  for (const pb::Attempt& attempt : attempts) {
    for (const std::string& text : attempt.warnings())
      overflowed_ |= !Mention(text, id, &warnings_);
    // One that has not started may yet be refused, and go elsewhere.
    if (attempt.pid() == 0) continue;
    for (const std::string& model : attempt.gpu_models()) Mention(model, id, &models_);
  }
}

Sentences RunWarnings::Describe(const Sentences& planned, Labeller label) const {
  Sentences sentences;
  for (const std::string& text : planned) {
    if (!warnings_.contains(text)) *sentences.Add() = text;
  }
  for (const auto& [text, ids] : warnings_) sentences.Add(WithTasks(text, ids, label));
  if (overflowed_) sentences.Add("there are more warnings, with the attempts in run.json");
  if (std::string models = DescribeModels(label); !models.empty()) sentences.Add(std::move(models));
  return sentences;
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
