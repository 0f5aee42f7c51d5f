// Too few threads, descriptors or address space.
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/base/text.h"
#include "tests/e2e/embedded_run.h"

namespace seedbed {
namespace {

class Ulimit : public EmbeddedRun {
 protected:
  // Raises the limit from `least` until a run succeeds. Each try before that must be a refusal that
  // makes nothing; and there must be one, which the daemons give too.
  void ExpectRefusalsUntilItWorks(const std::string& prefix, int64_t least, int64_t step,
                                  const std::string& remedy) {
    Trainer("true");
    const auto under = [&](int64_t limit, const std::string& command) {
      return box_.Run({"bash", "-c",
                       absl::StrCat("cp -n '", SeedbedPath(), "' seedbed; exec ",
                                    absl::StrReplaceAll(prefix, {{"LIMIT", absl::StrCat(limit)}}),
                                    " ./seedbed ", command)});
    };
    EXPECT_THAT(under(least, "worker --gpus 0"), ExitsSaying(2, remedy));
    EXPECT_THAT(under(least, "coordinator --listen 127.0.0.1:0 --http off"),
                ExitsSaying(2, remedy));
    for (int64_t limit = least; limit < least + (100 * step); limit += step) {
      const ProcessResult result = under(limit, ShellJoin(RunArgs("-s 1-3 --max-parallel 1")));
      if (result.exit_code == 0 && limit > least) return;
      ASSERT_THAT(result, ExitsSaying(2, remedy)) << limit;
      ASSERT_FALSE(box_.Has("run"));
    }
    FAIL() << "no limit was enough";
  }
};

TEST_F(Ulimit, Descriptors) {
  ExpectRefusalsUntilItWorks("prlimit --nofile=LIMIT", 12, 1, "ulimit -n");
}

TEST_F(Ulimit, FewDescriptorsCostAReportNoSeed) {
  std::string curve = "step,score\n";
  for (int step = 0; step < 2000; ++step) absl::StrAppend(&curve, step, ",1\n");
  for (int seed = 0; seed < 200; ++seed)
    box_.Write(absl::StrCat("r/train_", seed, "/m.csv"), curve);
  const ProcessResult result =
      box_.Run({"prlimit", "--nofile=6", SeedbedPath(), "report", "r", "--json"});
  ASSERT_THAT(result, ExitsWith(0));
  EXPECT_EQ(ParseJson(result.out)["variants"].at(0)["metrics"]["score"]["n"], Json(200));
}

TEST_F(Ulimit, Threads) {
  if (geteuid() != 0) GTEST_SKIP() << "becoming a user who has no other process takes root";
  ASSERT_THAT(box_.Run({"chmod", "777", ".", ".."}), ExitsWith(0));
  const int user = 3'000'000 + getpid();
  ExpectRefusalsUntilItWorks(absl::StrCat("prlimit --nproc=LIMIT setpriv --clear-groups --reuid ",
                                          user, " --regid ", user),
                             4, 2, "ulimit -u");
}

// A sanitizer reserves terabytes.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(Ulimit, AddressSpace) {
  ExpectRefusalsUntilItWorks("prlimit --as=LIMIT", 128 << 20, 8 << 20, "ulimit -v");
}
#endif

TEST_F(Ulimit, TrainersKeepTheUsersSoftLimitThoughTheHostNeedsMore) {
  Trainer(R"sh(ulimit -Sn > "$dir/limit"; ready; await go)sh");
  const auto run = box_.StartProgram(
      {"sh", "-c", "ulimit -Sn 64; exec " + RunCommand("-s 1-70 --num-cpus 0.1 --no-monitor")});
  ASSERT_TRUE(AllReady(70));
  box_.Write("go", "");
  EXPECT_THAT(run->Wait(), ExitsWith(0));
  EXPECT_EQ(box_.Read("run/train_69/limit"), "64\n");
}

}  // namespace
}  // namespace seedbed
