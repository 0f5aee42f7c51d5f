// Results that come as tables, such as a paper's published scores or what `seedbed export` wrote.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/run/roster.h"
#include "metrics/read/series.h"

namespace seedbed::metrics {

// Turns tables into run records, and keeps their seeds' curves. docs/papers.md gives the format.
class ScoreTables {
 public:
  // `path` is a table, or a folder of PROBLEM.csv or METHOD/PROBLEM.csv, each with a `seed` column;
  // kNotFound if it is a folder without any. A column `value` with no `key` beside it is of
  // `usual_key`.
  absl::StatusOr<std::vector<pb::Run>> Load(const std::string& path, const std::string& usual_key);

  // Whether Load() gave it.
  bool Has(const pb::Run& run) const { return paths_.contains(run.dir()); }

  // Of all tables.
  const std::vector<std::string>& Keys() const { return keys_; }

  // Of a task of such a run. They live as long as this object.
  SeriesMap CurvesOf(const pb::Task& task) const;

 private:
  class Reader;

  std::set<std::string> paths_;
  std::vector<std::string> keys_;
  std::vector<std::map<std::string, Series>> curves_;  // By task id.
};

}  // namespace seedbed::metrics
