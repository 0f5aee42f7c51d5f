#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// A name and its number, as a line of a log has them. The views are of that line.
struct PrintedPair {
  absl::string_view name;
  double value = 0;
  double unit = 1;  // 1000 for `12K`, which is rounded to that.

  // The word just before the name: `val` in `val loss`, `actor` in `actor loss`.
  absl::string_view qualifier;
  // `best` in `best val acc`.
  absl::string_view statistic;
  // What this part of the line is about: `valid` in `| valid | loss 3`, or a nested dict's key.
  absl::string_view scope;
  // The latest qualifier that names a split: `val` for `acc` in `val loss: 1, acc: 2`.
  absl::string_view split;
  std::optional<size_t> position;  // In a list.

  char separator = ' ';  // Or `:` or `=`.
  bool is_counter = false;
  bool is_plain_integer = false;  // It has no decimals, and is no percentage.
  // If not empty there is no value, but this, which may be one number or two: `1,234`, `3/4`.
  absl::string_view ambiguous;
};

// Picks the pairs out of one line:
//   epoch 3/10 train loss: 0.25 acc=91.5% return=[400.]
//   {'eval_loss': '0.4571', 'epoch': '1'}
//   | valid | epoch 001 | loss 6.5 | ppl 80
class PairScanner {
 public:
  // Valid until the next call.
  std::span<const PrintedPair> Scan(absl::string_view line);

 private:
  void TakeGap(absl::string_view gap);
  void TakeWord(absl::string_view word);
  // If the line goes on with a value for `word`, these take it.
  bool TakePair(absl::string_view word);
  bool TakeList(PrintedPair pair, absl::string_view text);
  void TakeBatchOfEpoch();
  bool LooksLikeMetrics() const;

  absl::string_view rest_;
  std::vector<PrintedPair> pairs_;
  std::vector<absl::string_view> open_dicts_;  // Their keys.
  absl::string_view dict_key_;                 // Of a dict that is about to open.
  absl::string_view previous_;                 // The word before, if one space parts them.
  absl::string_view before_previous_;
  bool after_space_ = false;
  bool after_quantity_ = false;  // The word before is a number that stands alone.
  absl::string_view scope_;
  absl::string_view outer_scope_;  // The one before.
  absl::string_view split_;
  int loose_words_ = 0;  // Since the last pair or punctuation.
};

}  // namespace seedbed::metrics
