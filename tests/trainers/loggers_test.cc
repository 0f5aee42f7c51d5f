// `export` of what real logging libraries wrote, against what each reads back itself.

#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/json.h"
#include "common/os/environment.h"
#include "tests/trainers/real_trainer.h"

namespace seedbed {
namespace {

class Loggers : public RealTrainer {
 protected:
  // MLflow and wandb are not in the trainers' environment.
  void UseLoggersEnvironment() {
    const std::optional<std::string> prefix = GetEnv("SEEDBED_LOGGERS_ENV");
    ASSERT_TRUE(prefix) << "needs MLflow and wandb: ./dev test --trainers";
    box_.SetEnv("PATH", *prefix + "/bin:" + GetEnv("PATH").value_or(""));
  }

  // Two seeds, so that the report has something to compare, and to raise a false alarm about.
  void ExpectExportToMatch(const std::string& library, size_t least_keys) {
    Use("tests/trainers");
    Start(absl::StrCat("--seeds=0,1 -- python loggers.py ", library, " {seed} {dir} ",
                       box_.Path("expected_{seed}.json")));
    ASSERT_TRUE(RunExitsWith(0));
    const ProcessResult exported = box_.Seedbed({"export", "run", "--format=jsonl"});
    ASSERT_THAT(exported, ExitsWith(0));
    std::map<std::string, Json::Array> rows;
    for (const absl::string_view line : absl::StrSplit(exported.out, '\n', absl::SkipEmpty())) {
      const Json row = ParseJson(std::string(line));
      rows[absl::StrCat(row["seed"].as_int(), row["key"].as_string())].push_back(row);
    }
    for (const int seed : {0, 1}) {
      const Json expected = ParseJson(box_.Read(absl::StrCat("expected_", seed, ".json")));
      EXPECT_GE(expected.as_object().size(), least_keys);
      for (const auto& [key, points] : expected.as_object()) {
        SCOPED_TRACE(absl::StrCat(key, " of seed ", seed));
        ExpectSame(rows[absl::StrCat(seed, key)], points.as_array());
      }
    }
    const ProcessResult report = box_.Seedbed({"report", "run"});
    EXPECT_THAT(report, ExitsWith(0));
    EXPECT_EQ(report.err, "");
  }

  static void ExpectSame(const Json::Array& rows, const Json::Array& points) {
    ASSERT_EQ(rows.size(), points.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      const double value = points[i].at(1).as_number();
      // pandas may read the last digits of a number wrongly.
      EXPECT_NEAR(rows[i]["value"].as_number(), value, 1e-11 * std::abs(value)) << i;
      EXPECT_TRUE(points[i].at(0).is_null() || rows[i]["step"] == points[i].at(0)) << i;
    }
  }
};

TEST_F(Loggers, StableBaselines3) { ExpectExportToMatch("stable_baselines3", 15); }

TEST_F(Loggers, MlflowsFileStore) {
  UseLoggersEnvironment();
  ExpectExportToMatch("mlflow", 3);
}

TEST_F(Loggers, OfflineWandbOutsideTheSeedsFolder) {
  UseLoggersEnvironment();
  ExpectExportToMatch("wandb", 3);
}

}  // namespace
}  // namespace seedbed
