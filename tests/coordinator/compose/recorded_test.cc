// Replays answers that differential.py recorded from real Hydra.

#include <ctime>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "common/os/files.h"
#include "coordinator/compose/sweep.h"
#include "tests/coordinator/compose/project.h"

namespace seedbed::compose {
namespace {

absl::Time RecordingTime() {
  struct tm local = {
      .tm_sec = 5, .tm_min = 4, .tm_hour = 3, .tm_mday = 2, .tm_year = 124, .tm_isdst = -1};
  return absl::FromTimeT(std::mktime(&local));
}

// The config as JSON, or null if it is refused.
Json Answer(const Json& recorded) {
  Project project = {};
  for (const auto& [name, text] : recorded["files"].as_object())
    project.sandbox.Write("conf/" + name, text.as_string());
  project.request.now = RecordingTime();
  for (const Json& text : recorded["overrides"].as_array())
    project.request.overrides.push_back(text.as_string());
  if (!recorded["multirun"].as_bool()) {
    const absl::StatusOr<Composition> result = Compose(project.request);
    return result.ok() ? Json(ToJson(result->config)) : Json();
  }
  const auto points = ExpandSweeps(project.request, 1000);
  if (!points.ok()) return {};
  Value configs = Value::List();
  for (const SweepPoint& point : *points) {
    const absl::StatusOr<Composition> result = project.Compose(point.overrides);
    if (!result.ok()) return {};
    configs.items().push_back(result->config);
  }
  return ToJson(configs);
}

// Evens out how text is escaped, and keeps types and the order of keys.
std::string Canonical(const Json& answer) {
  return answer.is_null() ? "refused" : ParseJson(answer.as_string()).Dump({.allow_nan = true});
}

class RecordedTest : public testing::TestWithParam<std::string> {};

TEST_P(RecordedTest, AgreesWithHydra) {
  const auto lines = ReadFile(SourcePath("tests/coordinator/compose/" + GetParam() + ".jsonl"));
  ASSERT_OK(lines.status());
  ASSERT_FALSE(lines->empty());
  for (const absl::string_view line : absl::StrSplit(*lines, '\n', absl::SkipEmpty())) {
    const Json recorded = ParseJson(std::string(line));
    EXPECT_EQ(Canonical(Answer(recorded)), Canonical(recorded["expect"])) << line;
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, RecordedTest, testing::Values("sample", "regressions"),
                         [](const auto& file) { return file.param; });

}  // namespace
}  // namespace seedbed::compose
