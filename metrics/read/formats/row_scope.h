#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {

// What the text fields of one row say that its numbers are about: split=val, and metric=loss in a
// table with one value a row. The texts must outlive it.
class RowScope {
 public:
  // Returns whether the field says anything of the kind.
  bool Take(absl::string_view field, absl::string_view text) {
    if (text.empty() || text.size() > kMaxBytes) return false;
    if (IsSplitName(text) &&
        IsAnyWord(field, {"split", "phase", "stage", "mode", "subset", "set"})) {
      split_ = {.text = text, .is_sure = true};
    } else if (IsAnyWord(field, {"metric"})) {
      metric_ = {.text = text, .is_sure = true};
    } else if (IsAnyWord(field, {"split", "subset"}) ||
               (IsSplitName(text) && IsAnyWord(field, {"type", "kind", "event", "tag", "prefix",
                                                       "name", "dataset", "loader"}))) {
      if (!split_.is_sure) split_.text = text;
    } else if (IsAnyWord(field, {"tag", "key", "metric_name"})) {
      if (!metric_.is_sure) metric_.text = text;
    } else {
      return false;
    }
    return true;
  }

  // The record is valid while this object is.
  Record Applied(Record record) {
    record.scope = split_.text.empty() ? metric_.text : split_.text;
    if (!split_.text.empty() && !metric_.text.empty()) {
      joined_ = absl::StrCat(split_.text, "/", metric_.text);
      record.scope = joined_;
    }
    record.scope_only_parts = !split_.is_sure && !metric_.is_sure;
    return record;
  }

 private:
  static constexpr size_t kMaxBytes = 100;

  struct Part {
    absl::string_view text;
    bool is_sure = false;  // Else the field may as well be a label of the whole run.
  };

  Part split_;
  Part metric_;
  std::string joined_;
};

}  // namespace seedbed::metrics
