// Files that real trainers wrote, against what their own libraries read from them.

#include <algorithm>
#include <map>

#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"
#include "metrics/read/seed_metrics.h"
#include "tests/fuzz/event_record.h"
#include "tests/metrics/expectations.h"

namespace seedbed::metrics {
namespace {

using SeriesText = std::map<std::string, std::vector<std::string>>;

std::string PointText(int64_t step, double value) {
  return Json(Json::Array{step, value}).Dump({.allow_nan = true});
}

double SampleValue(const Json& value) {
  return value.is_string() ? ParseNumber(value.as_string()).value() : value.as_number();
}

SeriesText TextOf(const Json& series) {
  SeriesText text;
  for (const auto& [key, points] : series.as_object()) {
    for (const Json& point : points.as_array()) {
      text[key].push_back(PointText(point.at(0).as_int(), SampleValue(point.at(1))));
    }
  }
  return text;
}

// Keeps every value in file order, as the libraries' own readers do.
class Transcript : public RecordSink {
 public:
  Key Intern(absl::string_view name) override {
    if (std::ranges::count(names_, name) == 0) names_.emplace_back(name);
    return {static_cast<int>(std::ranges::find(names_, name) - names_.begin()), Key::Need::kKept};
  }
  void Add(const Record& record) override {
    const auto is_step = [&](const Field& field) {
      return names_[field.key_id] == "step" || names_[field.key_id] == "global_step";
    };
    const int64_t step =
        record.step ? *record.step
                    : static_cast<int64_t>(std::ranges::find_if(record.fields, is_step)->value);
    for (const Field& field : record.fields) {
      if (!is_step(field)) series[names_[field.key_id]].push_back(PointText(step, field.value));
    }
  }
  void Rewind(int64_t /*step*/) override {}
  void Warn(int64_t line, std::string problem) override {
    ADD_FAILURE() << line << ": " << problem;
  }

  SeriesText series;

 private:
  std::vector<std::string> names_;
};

Json ExpectedOf(const std::string& sample) {
  return ParseJson(ReadData("samples/" + sample + "/expected.json"));
}

SeedMetrics ReadSample(const std::string& sample) {
  SeedMetrics seed({.dir = DataPath("samples/" + sample)});
  seed.Poll(Writer::kSucceeded);
  return seed;
}

void ExpectTranscript(const std::string& sample, std::unique_ptr<Parser> (*make)(RecordSink&)) {
  SCOPED_TRACE(sample);
  Transcript transcript;
  const std::vector<std::string> names = ListDirectory(DataPath("samples/" + sample)).value();
  for (const std::string& name : names) {
    if (name == "expected.json") continue;
    const std::string bytes = ReadData(JoinPath("samples", sample, name));
    EXPECT_EQ(make(transcript)->Parse(bytes), bytes.size());
  }
  const Json expected = ExpectedOf(sample);
  EXPECT_EQ(transcript.series,
            TextOf(expected[expected.Find("as_written") ? "as_written" : "series"]));
}

// The samples have only floats. These events are written out by field number.
TEST(SamplesTest, ATensorIsAScalarIfItHasOneFloatOrDouble) {
  const auto field = [](int number, const std::string& bytes) {
    return std::string{static_cast<char>((number << 3) | 2), static_cast<char>(bytes.size())} +
           bytes;
  };
  const std::string tenth = BytesOf(0.1);
  const std::string half = BytesOf(0.5F);
  std::string summary;
  for (const auto& [tag, tensor] :
       std::map<std::string, std::string>{{"content", "\x08\x02" + field(4, tenth)},
                                          {"packed", "\x08\x02" + field(6, tenth)},
                                          {"unpacked", "\x08\x01\x2D" + half},
                                          {"two", "\x08\x01" + field(4, half + half)},
                                          {"two listed", "\x08\x01" + field(5, half + half)},
                                          {"integer", "\x08\x03" + field(4, half)}}) {
    summary += field(
        5, field(1, field(1, tag) + field(8, tensor) + field(9, field(1, field(1, "scalars")))));
  }
  Transcript transcript;
  NewTensorBoardParser(transcript)->Parse(EventRecord("\x10\x07" + summary));
  EXPECT_EQ(
      transcript.series,
      (SeriesText{{"content", {"[7,0.1]"}}, {"packed", {"[7,0.1]"}}, {"unpacked", {"[7,0.5]"}}}));
}

TEST(SamplesTest, EveryValueIsReadAsWritten) {
  for (const std::string name : {"straight", "resumed"}) {
    ExpectTranscript("diffusion_policy/" + name, NewDiffusionPolicyParser);
  }
  for (const std::string name : {"early", "finished", "resumed"}) {
    ExpectTranscript("lightning/" + name, NewCsvParser);
  }
  for (const std::string name :
       {"simple_value", "new_style", "mixed", "resumed", "resumed_purge"}) {
    ExpectTranscript("tensorboard/" + name, NewTensorBoardParser);
  }
  for (const std::string folder :
       {"finished", "stopped_by_sigterm", "killed_while_saving/checkpoint-10"}) {
    Transcript transcript;
    ASSERT_OK(ParseJsonDocument(ReadData("samples/huggingface/" + folder + "/trainer_state.json"),
                                transcript));
    EXPECT_EQ(transcript.series,
              TextOf(ExpectedOf("huggingface/" + folder.substr(0, folder.find('/')))["series"]));
  }
}

// Those of the sample's values that no later one has superseded.
void ExpectSurvivors(const std::string& sample) {
  SCOPED_TRACE(sample);
  const SeedMetrics seed = ReadSample(sample);
  const Json expected = ExpectedOf(sample);
  for (const auto& [key, points] : expected["series"].as_object()) {
    std::map<int64_t, std::string> survivors;
    for (const Json& point : points.as_array()) {
      const int64_t step = point.at(0).as_int();
      survivors.erase(survivors.lower_bound(step), survivors.end());
      survivors[step] = PointText(step, SampleValue(point.at(1)));
    }
    ASSERT_NE(seed.Find(key), nullptr) << key;
    std::map<int64_t, std::string> actual;
    for (const Point& point : seed.Find(key)->points)
      actual[point.step] = PointText(point.step, point.value);
    EXPECT_EQ(actual, survivors) << key;
  }
  for (const auto& [key, value] : expected["final"].as_object()) {
    ASSERT_NE(seed.Find(key), nullptr) << key;
    EXPECT_EQ(seed.Find(key)->Latest(), value.as_number()) << key;
  }
}

TEST(SamplesTest, EachFolderIsUnderstoodUnaided) {
  for (const char* sample :
       {"diffusion_policy/straight", "huggingface/finished", "huggingface/killed_while_saving",
        "huggingface/stopped_by_sigterm", "lightning/early", "lightning/finished",
        "lightning/resumed", "tensorboard/simple_value", "tensorboard/new_style",
        "tensorboard/mixed", "tensorboard/resumed", "tensorboard/resumed_purge"}) {
    ExpectSurvivors(sample);
  }
}

TEST(SamplesTest, DiffusionPolicyResumeDropsTheAbandonedEvaluations) {
  SeedMetrics seed({.dir = DataPath("samples/diffusion_policy/resumed")},
                   {.patterns = {"logs.json.txt"}});
  seed.Poll();
  std::vector<int64_t> steps;
  for (const Point& point : seed.Find("test/mean_score")->points) steps.push_back(point.step);
  EXPECT_THAT(steps, testing::ElementsAre(2, 5, 10, 13, 16, 19));
  EXPECT_EQ(seed.rewinds(), 1);
}

TEST(SamplesTest, TrainerOutputServesBeforeThereIsAFile) {
  SeedMetrics seed({.stdout_path = DataPath("samples/huggingface/finished/stdout.txt"),
                    .stderr_path = DataPath("samples/huggingface/finished/stderr.txt")});
  seed.Poll();
  std::vector<double> losses;
  for (const Point& point : seed.Find("loss")->points) losses.push_back(point.value);
  EXPECT_THAT(losses, testing::ElementsAre(0.6903, 0.5991, 0.3248, 0.1409, 0.07717, 0.05526));
  EXPECT_EQ(seed.HeadlineKey(), "eval_accuracy");
  EXPECT_EQ(seed.Find("shards"), nullptr);  // From "Writing model shards: 100%|".
  EXPECT_EQ(seed.Find("train_runtime")->Latest(), 0.2765);
}

}  // namespace
}  // namespace seedbed::metrics
