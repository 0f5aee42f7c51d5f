// What must hold of a reader for any bytes at all. The fuzz targets and a seeded test share it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "metrics/read/formats/json_shape.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/history.h"
#include "tests/fuzz/fuzz.h"

namespace seedbed::metrics {

inline std::unique_ptr<Parser> NewParserNamed(absl::string_view format, RecordSink& sink) {
  if (format == "json_lines") return NewJsonLinesParser(sink);
  if (format == "diffusion_policy") return NewDiffusionPolicyParser(sink);
  if (format == "csv") return NewCsvParser(sink);
  if (format == "tensorboard") return NewTensorBoardParser(sink);
  if (format == "mlflow") return NewMlflowParser(sink, "loss");
  if (format == "wandb") return NewWandbParser(sink);
  if (format == "log_text") return NewLogTextParser(sink);
  return nullptr;
}

// All that comes of reading `bytes` in pieces. Sets `fault` if steps do not rise.
inline std::string ReadInPieces(absl::string_view format, absl::string_view bytes, size_t piece,
                                std::string& fault) {
  std::string transcript;
  History history({.restarts = static_cast<int>(bytes.size() % 2),
                   .has_settings = format == "log_text",
                   .max_points = 300,
                   .warn = [&](int64_t line, const std::string& problem) {
                     absl::StrAppend(&transcript, line, problem);
                   }});
  if (const std::unique_ptr<Parser> parser = NewParserNamed(format, history)) {
    std::string unused;
    for (size_t at = 0; at < bytes.size(); at += piece) {
      absl::StrAppend(&unused, bytes.substr(at, piece));
      unused.erase(0, parser->Parse(unused));
    }
    parser->Finish(unused, true);
  } else if (format == "numpy") {
    ParseNumpyFile(bytes, "returns_1", history).IgnoreError();
  } else if (format == "episode_logs") {
    const std::vector<std::string> logs = absl::StrSplit(bytes, '\f');
    ParseEpisodeLogs(logs.size(), [&](size_t i) { return logs[i]; }, true, history);
  } else {
    ParseJsonDocument(bytes, history).IgnoreError();
  }
  history.ForEachSeries([&](const std::string& key, const Series& series) {
    for (size_t i = 0; i < series.points.size(); ++i) {
      const Point& point = series.points[i];
      if (i > 0 && point.step <= series.points[i - 1].step) fault = "steps do not rise in " + key;
      absl::StrAppend(&transcript, key, point.step, ":", std::bit_cast<uint64_t>(point.value));
    }
    if (!std::ranges::is_sorted(series.values(), {}, &Point::step) ||
        series.values().back().step != series.points.back().step || series.skipped < 0) {
      fault = "the samples do not fit the points of " + key;
    }
  });
  for (const std::string& doubt : history.Doubts()) transcript += doubt;
  return transcript;
}

// Whether each line that fits the shape of the last is one that RapidJSON reads the same way.
inline bool ShapesAgreeWithParsing(absl::string_view bytes) {
  absl::StatusOr<JsonShape> shape = absl::UnknownError("no line yet");
  for (const absl::string_view line : absl::StrSplit(bytes, '\n')) {
    std::vector<absl::string_view> matched;
    std::vector<absl::string_view> parsed;
    absl::StatusOr<JsonShape> own = JsonShape::Learn(line, parsed);
    // RapidJSON refuses numbers beyond a double's range; a shape lets them be infinite.
    const bool too_big = absl::StrContains(own.status().message(), "too big");
    if (shape.ok() && shape->Match(line, matched) && !too_big && (!own.ok() || matched != parsed))
      return false;
    if (own.ok()) shape = std::move(own);
  }
  return true;
}

// Returns the fault, or nothing.
inline std::string CheckReader(absl::string_view format, absl::string_view bytes) {
  std::string fault;
  if (ReadInPieces(format, bytes, bytes.size(), fault) !=
      ReadInPieces(format, bytes, 1 + (bytes.size() % 61), fault)) {
    return "the result depends on how the bytes arrive";
  }
  if (format == "json_lines" && !ShapesAgreeWithParsing(bytes)) return "a shape accepts a bad line";
  return fault;
}

inline void AbortOnReaderFault(absl::string_view format, absl::string_view bytes) {
  const std::string fault = CheckReader(format, bytes);
  Require(fault.empty(), fault.c_str());
}

}  // namespace seedbed::metrics
