// What a file in a seed's directory holds, by its name and by how it starts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace seedbed::metrics {

// Where two formats hold the same key, the earlier one is believed.
enum class Format : uint8_t {
  kDiffusionPolicy,
  kJsonLines,
  kCsv,
  kEpisodeLogs,  // Of several environments.
  kTrainerState,
  kTensorBoard,
  kMlflow,
  kWandb,
  // These two are known by their content alone.
  kOtherJsonLines,
  kOtherTable,
  // These may hold only results, or no metrics at all, so the logs are read beside them.
  kJson,
  kWandbSummary,
  kNumpy,
  kLogText,
};

inline constexpr absl::string_view kTrainerStateName = "trainer_state.json";

// Paths are relative to the seed's directory.

std::optional<Format> FormatByName(absl::string_view path);

// Whether a file may be a table or JSON Lines in spite of its name, as progress.txt and log.txt
// are.
bool MayBeKnownByContent(absl::string_view path);

// The format that `head`, the start of a file, shows: kOtherJsonLines, kOtherTable, or kLogText for
// a table that spaces align.
std::optional<Format> FormatByContent(absl::string_view head);

// Settings, data and model outputs also come as JSON, CSV and arrays, full of numbers.
bool HoldsSomethingElse(absl::string_view path, Format format);

// Whether a folder is passed over unless --metrics-from leads into it.
bool IsSkippedFolder(absl::string_view path);

bool IsCheckpointFolder(absl::string_view name);

// The key whose file this is in MLflow's store, RUN_ID/metrics/KEY; else empty.
absl::string_view MlflowKeyOf(absl::string_view path);

// `path` with `*` for what differs between the files of one history: what a trainer changes each
// time that it starts, or for each environment.
std::string GroupName(absl::string_view path, Format format);

}  // namespace seedbed::metrics
