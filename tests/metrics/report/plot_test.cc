#include "absl/strings/match.h"
#include "tests/metrics/report/report_test.h"

namespace seedbed {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// Debian's, for which its package of matplotlib is.
constexpr char kPlottingPython[] = "/usr/bin/python3";

class Plot : public ReportTest {
 protected:
  Plot() {
    std::string table = "algo,env,seed,step,score\n";
    for (const char* variant : {"_a,$x^$", "_a,y", "b,$x^$", "b,y"}) {
      for (int seed = 1; seed <= 3; ++seed) {
        for (int step = 1; step <= 3; ++step)
          absl::StrAppend(&table, variant, ",", seed, ",", step, ",", seed * step / 10.0, "\n");
      }
    }
    box_.Write("scores.csv", table);
  }

  ProcessResult Draw(std::vector<std::string> args) {
    args.insert(args.begin(), {"plot", "scores.csv"});
    return box_.Seedbed(args);
  }
  bool HasMatplotlib() {
    return Exists(kPlottingPython) &&
           box_.Run({kPlottingPython, "-c", "import matplotlib"}).exit_code == 0;
  }
};

TEST_F(Plot, HasAPanelForEachProblemAndSmoothsEachSeed) {
  ASSERT_THAT(Draw({"--script", "figure", "--smooth", "2"}), ExitsWith(0));
  const Json panels = box_.ReadJson("figure/data.json")["panels"];
  ASSERT_EQ(panels.as_array().size(), 2);
  EXPECT_EQ(panels.at(1)["title"], Json("y"));
  EXPECT_NEAR(panels.at(1)["lines"].at(1)["marks"].at(2).at(1).as_number(), 0.5, 1e-12);
}

TEST_F(Plot, IntervalsAreTheReports) {
  ASSERT_THAT(Draw({"--script", "figure", "--kind", "intervals", "--normalize", "none"}),
              ExitsWith(0));
  const Json iqm =
      ReportAsJson({"scores.csv", "--normalize", "none"})["suite"]["methods"].at(1)["iqm"];
  EXPECT_EQ(box_.ReadJson("figure/data.json")["panels"].at(0)["marks"].at(1),
            Json(Json::Array{1, iqm["value"], iqm["ci95"].at(0), iqm["ci95"].at(1)}));
}

TEST_F(Plot, DrawsEachKindAndKeepsNamesAsText) {
  if (!HasMatplotlib()) GTEST_SKIP() << "needs matplotlib";
  const auto draw = [&](const char* kind, const char* file) {
    const ProcessResult result =
        Draw({"--python", kPlottingPython, "--normalize", "none", "--kind", kind, "-o", file});
    EXPECT_THAT(result, ExitsWith(0));
    return box_.Read(file);
  };
  EXPECT_THAT(draw("curves", "a.svg"), AllOf(HasSubstr("width=\"237.6pt\""),
                                             HasSubstr("<!-- $x^$ -->"), HasSubstr(" _a -->")));
  EXPECT_TRUE(absl::StartsWith(draw("intervals", "a.pdf"), "%PDF"));
  EXPECT_TRUE(absl::StartsWith(draw("profile", "a.png"), "\x89PNG"));
}

TEST_F(Plot, ManyPanelsShrinkToFitAPage) {
  if (!HasMatplotlib()) GTEST_SKIP() << "needs matplotlib";
  ASSERT_THAT(Draw({"--script", "figure"}), ExitsWith(0));
  EXPECT_THAT(box_.Run({kPlottingPython, "-c", R"(
import math, runpy
plot = runpy.run_path("figure/plot.py")
for count in range(1, 71):
    rows, height = plot["lay_out_lines"](count, 6.75)
    assert rows * height <= 8 and math.ceil(count / rows) <= 7, count
)"}),
              ExitsWith(0));
}

TEST_F(Plot, TheScriptRunsAloneAndItsEditsAreKept) {
  if (!HasMatplotlib()) GTEST_SKIP() << "needs matplotlib";
  ASSERT_THAT(Draw({"--script", "figure"}), ExitsWith(0));
  const std::string edited = box_.Read("figure/plot.py") + "print('edited')\n";
  box_.Write("figure/plot.py", edited);
  EXPECT_THAT(Draw({"--script", "figure"}), ExitsSaying(0, "is kept as it was"));
  EXPECT_THAT(box_.Run({kPlottingPython, "figure/plot.py"}).out, HasSubstr("edited"));
  EXPECT_TRUE(absl::StartsWith(box_.Read("figure.pdf"), "%PDF"));
}

TEST_F(Plot, SaysWhatIsLacking) {
  box_.Write("bare", "#!/bin/sh\nexec python3 -S -I \"$@\"\n");
  EXPECT_THAT(Draw({"-o", "a.pdf", "--python", "./bare"}),
              ExitsSaying(2, "pip install matplotlib"));
  EXPECT_THAT(Draw({}), ExitsSaying(2, "-o FILE"));
  EXPECT_THAT(Draw({"-o", "a.jpg"}), ExitsSaying(2, ".pdf, .svg or .png"));
  EXPECT_THAT(Draw({"-o", "a.pdf", "--kind", "profile"}), ExitsSaying(2, "--normalize"));
  EXPECT_FALSE(box_.Has("a.pdf"));
}

}  // namespace
}  // namespace seedbed
