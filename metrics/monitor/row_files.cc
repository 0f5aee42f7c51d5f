#include "metrics/monitor/row_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/os/files.h"

namespace seedbed::monitor {
namespace {

constexpr size_t kRowBatchBytes = 256 << 10;
constexpr absl::string_view kRowsName = "logs.json.txt";

bool SurvivesThinning(int64_t rows) {
  int64_t stride = 1;
  while (rows > 1000 * stride) stride *= 10;
  return rows % stride == 0;
}

}  // namespace

absl::Status RowFiles::Update(const Input& input) {
  const bool afresh = !builder_ || !input.same_seeds || builder_->keys() != input.keys ||
                      !builder_->IsCurrent(input.seeds) ||
                      FileSystem::Real().StampOf(JoinPath(dir_, kRowsName)).bytes != bytes_written_;
  if (afresh) {
    builder_.emplace(input.keys, format_, input.seeds);
    written_up_to_ = 0;
  }
  const int64_t rows_before = builder_->rows();
  absl::Status status = WriteRows(input, afresh);
  bytes_written_ = FileSystem::Real().StampOf(JoinPath(dir_, kRowsName)).bytes;
  if (status.ok() && (afresh || builder_->rows() > rows_before)) status = WriteNewestRow(input);
  if (!status.ok()) builder_.reset();
  return status;
}

absl::Status RowFiles::WriteRows(const Input& input, bool afresh) {
  const std::string path = JoinPath(dir_, kRowsName);
  const auto fill = [&](FileSystem::Sink write) { RenderNewRows(input, write); };
  if (afresh) return FileSystem::Real().Replace(path, fill, {});
  ASSIGN_OR_RETURN(Fd file, OpenFile(path, O_WRONLY | O_CREAT | O_APPEND));
  absl::Status status;
  fill([&](absl::string_view text) {
    if (status.ok()) status = WriteAll(file.get(), text, path);
  });
  // NFS reports a full disk only at close.
  return status.ok() && close(file.Release()) != 0 ? ErrnoError("write", path) : status;
}

void RowFiles::RenderNewRows(const Input& input, FileSystem::Sink write) {
  std::string text;
  while (builder_->Advance(input.seeds)) {
    for (size_t seed = 1; seed < input.seeds.size() && !first_mismatch_; ++seed) {
      if (builder_->StepOf(seed) == builder_->StepOf(0)) continue;
      first_mismatch_ = {
          .seed = seed, .step = builder_->StepOf(seed), .step_of_first_seed = builder_->StepOf(0)};
    }
    if (!input.thin || SurvivesThinning(builder_->rows())) AppendRow(input, text);
    if (text.size() > kRowBatchBytes) write(std::exchange(text, {}));
  }
  if (input.last_call && written_up_to_ < builder_->rows()) AppendRow(input, text);
  write(text);
}

void RowFiles::AppendRow(const Input& input, std::string& text) {
  const Json row = builder_->Row(input.seeds);
  const std::string line = row.Dump({.allow_nan = true});
  absl::StrAppend(&text, line, "\n");
  if (wandb_ != nullptr) wandb_->Add(IndexOf(row), line);
  written_up_to_ = builder_->rows();
}

int64_t RowFiles::IndexOf(const Json& row) const {
  for (const Json* index : {&row[format_.index_key], &row["global_step"]}) {
    if (index->is_int()) return index->as_int();
  }
  return builder_->rows() - 1;
}

absl::Status RowFiles::WriteNewestRow(const Input& input) {
  const std::string path = JoinPath(dir_, "metrics.json");
  if (builder_->rows() == 0) {
    newest_index_.reset();
    unlink(path.c_str());
    return absl::OkStatus();
  }
  const Json row = builder_->Row(input.seeds);
  newest_index_ = IndexOf(row);
  Json::Object sorted = row.as_object();
  std::ranges::sort(sorted, {}, &Json::Object::value_type::first);
  return WriteFileAtomically(
      path, Json(std::move(sorted)).Dump({.pretty = true, .allow_nan = true}) + "\n");
}

}  // namespace seedbed::monitor
