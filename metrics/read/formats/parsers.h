#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// The file formats, and the seam between them and the history that is built from their records.
namespace seedbed::metrics {

// A field's name, as a sink knows it.
struct Key {
  enum class Need : uint8_t {
    kNever,
    kWithKept,  // Only in a record that also has a kept field.
    kAlways,    // It orders the records.
    kKept,
  };

  // Whether the sink will look at this field's value. A parser need not convert others.
  bool NeededIn(bool record_has_kept) const {
    return need >= (record_has_kept ? Need::kWithKept : Need::kAlways);
  }

  int id = 0;
  Need need = Need::kNever;
};

struct Field {
  int key_id = 0;
  double value = 0;
};

// One line, row or event.
struct Record {
  // What a step that goes back, or repeats, says about earlier records.
  enum class Order : uint8_t {
    kShared,  // All keys share a step: going back abandons all from that step on.
    kRising,  // The same, and so does repeating the step.
    kPerKey,  // It abandons only this record's keys.
  };

  // What a value is to one that its key already has at the same step.
  enum class Repeat : uint8_t { kSample, kReplaces };

  // Every key that has a number here, whether it is needed or not: which keys go together decides
  // what a step that goes back means. The value of one that is not needed may be anything.
  std::span<const Field> fields;
  Order order = Order::kShared;
  Repeat repeat = Repeat::kSample;
  // Set by a format that has its own steps; else a field may give the step.
  std::optional<int64_t> step;
  // What the format calls `step`. Empty where that only counts records.
  absl::string_view step_name = "step";
  // What the fields are about, where a text field says: `val` makes `loss` mean `val/loss`.
  absl::string_view scope;
  // The scope shows in a key's name only where another scope has that key too.
  bool scope_only_parts = false;
  // It is a line such as `error 404`, which is a metric only if its number goes on to change.
  bool may_be_prose = false;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;

  // The same name always gives the same key.
  virtual Key Intern(absl::string_view name) = 0;
  // As Intern. The key also goes by `alias` for as long as no other key has that name or alias.
  virtual Key InternWithAlias(absl::string_view name, absl::string_view /*alias*/) {
    return Intern(name);
  }
  virtual void Add(const Record& record) = 0;
  // A value of this key could not be read.
  virtual void CountSkipped(int /*key_id*/) {}
  // As CountSkipped, where it takes the user to say what is meant. `why` is shown only if the key
  // matters, and only the first for each key.
  virtual void CountAmbiguous(int key_id, absl::string_view /*why*/) { CountSkipped(key_id); }
  // All values that this key has had so far are to be forgotten.
  virtual void Withdraw(int /*key_id*/) {}
  // Later records are from another writer, such as another attempt, so none of them is a sample
  // beside an earlier one.
  virtual void ChangeWriter() {}
  // The trainer has abandoned everything from `step` on.
  virtual void Rewind(int64_t step) = 0;
  // Something was skipped. `line` counts from 1, and is 0 where there are no lines.
  virtual void Warn(int64_t line, std::string problem) = 0;
};

// Turns one file's bytes, given in order, into records for the sink that it
// was made with. It accepts any bytes at all.
class Parser {
 public:
  virtual ~Parser() = default;

  // Returns how many of `bytes` it used. The rest, which a parser keeps under
  // about 16 MiB, must start the next call's.
  virtual size_t Parse(absl::string_view bytes) = 0;

  // The file ends with `rest`, which Parse() left. `whole` says that the writer
  // is known to have finished it. Returns whether `rest` was used.
  virtual bool Finish(absl::string_view rest, bool whole) = 0;
};

// The formats. A sink must outlive the parser made with it.

// One JSON object a line. A nested object's keys are joined with `/`.
std::unique_ptr<Parser> NewJsonLinesParser(RecordSink& sink);

// The same, by the stricter rules of Diffusion Policy's logs.json.txt: a quoted
// number is an error, null is NaN, and a line counts only once it has ended.
std::unique_ptr<Parser> NewDiffusionPolicyParser(RecordSink& sink);

// A header and rows, separated by commas, semicolons, tabs or bars.
std::unique_ptr<Parser> NewCsvParser(RecordSink& sink);

// The scalars of a TensorBoard event file.
std::unique_ptr<Parser> NewTensorBoardParser(RecordSink& sink);

// The file of one `key` in MLflow's file store.
std::unique_ptr<Parser> NewMlflowParser(RecordSink& sink, absl::string_view key);

// The history and summary in a Weights & Biases run file.
std::unique_ptr<Parser> NewWandbParser(RecordSink& sink);

// Names and numbers, and tables of them, among any other text. `patterns` are those of
// --metric-pattern; one that is not valid is passed over.
std::unique_ptr<Parser> NewLogTextParser(RecordSink& sink,
                                         std::span<const std::string> patterns = {});

// The formats that are read whole. On an error nothing has been added.

// An object of results, an object of lists (one value a step), a list of records, or the Trainer's
// state with its `log_history`.
absl::Status ParseJsonDocument(absl::string_view text, RecordSink& sink);

// A .npz archive, or a .npy array, whose key is then its file's `stem`.
absl::Status ParseNumpyFile(absl::string_view bytes, absl::string_view stem, RecordSink& sink);

// One table for each of `count` environments, with a row for each episode, as one table in the
// order in which the episodes ended. `whole` is as for Parser::Finish.
void ParseEpisodeLogs(size_t count, absl::FunctionRef<std::string(size_t)> read, bool whole,
                      RecordSink& sink);

}  // namespace seedbed::metrics
