// What `seedbed plot` draws. Every number is worked out here, and plot.py only lays it out.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/base/json.h"
#include "metrics/report/report.h"

namespace seedbed {

// Draws a figure's data with matplotlib. It says what the data must hold.
absl::string_view PlotScript();

namespace report {

enum class FigureKind : uint8_t { kCurves, kIntervals, kProfile };

absl::StatusOr<FigureKind> ParseFigureKind(absl::string_view name);

// `report` must have keys, and their curves unless another kind is named. By default it gives
// those, or intervals where each seed has only one value.
absl::StatusOr<Json> FigureData(const metrics::Report& report, std::optional<FigureKind> kind);

}  // namespace report
}  // namespace seedbed
