#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace seedbed::metrics {

// What makes the scores of different problems comparable: each problem's `low` becomes 0, and its
// `high` 1. Without bounds it leaves scores as they are.
class Scale {
 public:
  // `source` is `none`, or a CSV file with a problem, its low and its high in each row.
  static absl::StatusOr<Scale> Load(const std::string& source);

  // Refuses bounds that lack one of `problems`.
  absl::Status CheckCovers(const std::vector<std::string>& problems) const;

  bool Knows(const std::string& problem) const { return bounds_.contains(problem); }
  // Whether the problem's low is above its high, which says that lower is better there.
  bool Falls(const std::string& problem) const;
  bool AnyFalls() const { return any_falls_; }

  double Apply(const std::string& problem, double score) const;

  // "scaled from 'random' (0) to 'human' (1)".
  const std::string& InWords() const { return words_; }

 private:
  struct Bounds {
    double low = 0;
    double high = 1;
  };

  std::string path_;
  std::string words_ = "as they are";
  std::map<std::string, Bounds> bounds_;
  bool any_falls_ = false;
};

}  // namespace seedbed::metrics
