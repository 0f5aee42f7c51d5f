// How a warning reaches whoever submits. A worker's goes into the spec when a run is planned, and
// into each attempt that the worker has, beside its keeper's. The record's header gathers them.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/run/roster.h"
#include "seedbed/v1/record.pb.h"

namespace seedbed {

using Sentences = google::protobuf::RepeatedPtrField<std::string>;

// "node1: WARNING"; empty if it has none, or a routine one.
std::string WarningOf(const pb::Machine& machine);

// Adds `warning` unless it is empty or there already, or the list is full.
void AddWarning(const std::string& warning, Sentences* warnings);

// Adds what that device of `machine` cannot do of `need`.
void WarnOfDevice(const pb::Machine& machine, const pb::Gpu& gpu, const pb::Resources& need,
                  Sentences* warnings);

// Notes on a seed's attempt the warnings of a worker that has it on those devices, and their
// models.
void NoteWorker(const pb::Machine& machine, const Sentences& gpus, const pb::Resources& need,
                pb::Attempt* attempt);
// Adds the warnings, the models and the software of another account of the same attempt.
void KeepNotes(const pb::Attempt& other, pb::Attempt* attempt);

// "commit 9f2c41d", "commit 9f2c41d with changes (id 5be0a7c3)" or "id 5be0a7c3".
std::string DescribeCode(const pb::Code& code);

// The code of the attempts that made a task's result: the one that succeeded, and those whose
// checkpoints it went on from.
std::vector<const pb::Code*> CodeOfResult(
    const google::protobuf::RepeatedPtrField<pb::Attempt>& attempts);

// The warnings of a run, each once and with the first few tasks that it concerns. Its size is
// bounded, and telling it the same again changes nothing.
class RunWarnings {
 public:
  // Gives the label of a task's id.
  using Labeller = absl::FunctionRef<std::string(int id)>;

  void Add(int id, const google::protobuf::RepeatedPtrField<pb::Attempt>& attempts);

  // `Run.warnings`, given the spec's.
  Sentences Describe(const Sentences& planned, Labeller label) const;
  // That seeds differ in their model of GPU, their code or their packages, and which do.
  std::vector<std::string> DescribeDifferences(Labeller label) const;

 private:
  // The lowest ids of the tasks, by warning, by model, or by the id of their code or packages.
  using Mentions = std::map<std::string, std::set<int>>;

  // Each is empty if they do not.
  std::string DescribeModels(Labeller label) const;
  std::string DescribeCodes(Labeller label) const;
  std::string DescribePackages(Labeller label) const;

  Mentions warnings_;
  Mentions models_;
  Mentions packages_;
  Mentions codes_;
  std::map<std::string, std::string> code_names_;  // By id.
  bool overflowed_ = false;
};

}  // namespace seedbed
