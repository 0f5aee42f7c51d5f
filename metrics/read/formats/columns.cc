#include "metrics/read/formats/columns.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>

#include "metrics/read/counter.h"
#include "metrics/read/keys.h"

namespace seedbed::metrics {
namespace {

bool HoldsSteps(const Column& column) {
  return std::ranges::all_of(column.values, [](std::optional<double> value) {
    return value && std::abs(*value) <= kMaxStep && *value == std::trunc(*value);
  });
}

Key KeyOfColumn(const Column& column, RecordSink& sink) {
  return column.alias.empty() ? sink.Intern(column.name)
                              : sink.InternWithAlias(column.name, column.alias);
}

// Without `steps`, the positions are the steps.
void AddAlone(const Column& column, const Column* steps, RecordSink& sink) {
  const int key_id = KeyOfColumn(column, sink).id;
  for (size_t row = 0; row < column.values.size(); ++row) {
    if (!column.values[row]) {
      sink.CountSkipped(key_id);
      continue;
    }
    const Field field = {.key_id = key_id, .value = *column.values[row]};
    sink.Add({.fields = {&field, 1},
              .order = Record::Order::kPerKey,
              .step = static_cast<int64_t>(steps != nullptr ? *steps->values[row] : row),
              .step_name = steps != nullptr ? "step" : ""});
  }
}

// The columns have one length. Their first values make one record, their second the next.
void AddAsRows(std::span<const Column* const> columns, RecordSink& sink) {
  std::vector<int> key_ids;
  for (const Column* column : columns) key_ids.push_back(KeyOfColumn(*column, sink).id);
  std::vector<Field> fields;
  for (size_t row = 0; row < columns.front()->values.size(); ++row) {
    fields.clear();
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::optional<double>& value = columns[i]->values[row];
      if (value) fields.push_back({.key_id = key_ids[i], .value = *value});
    }
    if (!fields.empty()) sink.Add({.fields = fields, .order = Record::Order::kPerKey});
  }
}

}  // namespace

void AddColumns(std::span<const Column> columns, RecordSink& sink) {
  std::map<std::string, const Column*> by_name;
  for (const Column& column : columns) by_name.emplace(column.name, &column);
  std::map<const Column*, const Column*> steps_of;
  std::set<const Column*> are_steps;
  for (const Column& column : columns) {
    for (const char* ending : {"/steps", "_T", "_steps", "_step", "_timesteps", "_iters"}) {
      const auto steps = by_name.find(column.name + ending);
      if (steps == by_name.end() || steps->second->values.size() != column.values.size() ||
          !HoldsSteps(*steps->second)) {
        continue;
      }
      // `episode_steps` beside `episode` are lengths.
      const bool is_explicit = ending[1] == 'T' || ending[0] == '/';
      if (!is_explicit && !std::ranges::is_sorted(steps->second->values)) continue;
      steps_of.emplace(&column, steps->second);
      are_steps.insert(steps->second);
    }
  }

  std::map<size_t, std::vector<const Column*>> by_length;
  for (const Column& column : columns) {
    if (!steps_of.contains(&column) && !are_steps.contains(&column)) {
      by_length[column.values.size()].push_back(&column);
    }
  }
  // Rows go first, since a sink stops looking for their counter once a record brings its own step.
  std::vector<const Column*> alone;
  for (const auto& [length, group] : by_length) {
    const auto may_count = [](const Column* column) { return AsCounter(column->name).has_value(); };
    if (std::ranges::any_of(group, may_count)) {
      AddAsRows(group, sink);
    } else {
      alone.insert(alone.end(), group.begin(), group.end());
    }
  }
  for (const Column* column : alone) AddAlone(*column, nullptr, sink);
  for (const Column& column : columns) {
    if (steps_of.contains(&column)) AddAlone(column, steps_of[&column], sink);
  }
}

}  // namespace seedbed::metrics
