#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/strings/string_view.h"

// The seam between a file format and the history that is built from it.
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

  std::span<const Field> fields;
  Order order = Order::kShared;
  // Set by a format that has its own steps; else a field may give the step.
  std::optional<int64_t> step;
  // What the fields are about, where a text field says: `val` makes `loss` mean `val/loss`.
  absl::string_view scope;
};

class RecordSink {
 public:
  virtual ~RecordSink() = default;

  // The same name always gives the same key.
  virtual Key Intern(absl::string_view name) = 0;
  virtual void Add(const Record& record) = 0;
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

}  // namespace seedbed::metrics
