#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "tests/support/sandbox.h"

namespace seedbed {

class ReportTest : public testing::Test {
 protected:
  // One value every 10 steps.
  void WriteCurve(const std::string& seed_dir, const std::vector<double>& values,
                  const std::string& key = "score") {
    std::string text;
    for (size_t i = 0; i < values.size(); ++i) {
      const Json line = Json::Object{{"step", 10 * (i + 1)}, {key, values[i]}};
      absl::StrAppend(&text, line.Dump({.allow_nan = true}), "\n");
    }
    box_.Write(seed_dir + "/metrics.jsonl", text);
  }
  // One value a seed.
  void WriteSeeds(const std::string& dir, const std::vector<double>& values,
                  const std::string& key = "score") {
    for (size_t i = 0; i < values.size(); ++i)
      WriteCurve(absl::StrCat(dir, "/train_", i), {values[i]}, key);
  }
  // The record of a run that has since been moved to run/. Each variant's seeds have `states`.
  Json Record(const std::vector<std::string>& variants, const std::vector<std::string>& states) {
    Json tasks;
    for (const std::string& variant : variants) {
      for (size_t i = 0; i < states.size(); ++i) {
        const std::string name = absl::StrCat("train_", i);
        tasks.Append(Json::Object{{"name", name},
                                  {"kind", "train"},
                                  {"variant", variant},
                                  {"seed", 42 + i},
                                  {"state", states[i]},
                                  {"dir", JoinPath("/moved/from", variant, name)}});
      }
    }
    tasks.Append(Json::Object{{"name", "metrics"}, {"kind", "monitor"}});
    return Json::Object{{"name", "demo"}, {"tasks", tasks}};
  }

  ProcessResult Report(std::vector<std::string> args) {
    args.insert(args.begin(), "report");
    return box_.Seedbed(args);
  }
  Json ReportAsJson(std::vector<std::string> args) {
    args.emplace_back("--format=json");
    const ProcessResult result = Report(args);
    EXPECT_EQ(result.exit_code, 0) << result;
    return ParseJson(result.out);
  }

  std::string Verdict(const std::vector<std::string>& args) {
    return ReportAsJson(args)["comparisons"].at(0)["verdict"].as_string();
  }

  Sandbox box_;
};

}  // namespace seedbed
