// A project that real pip and setuptools have installed with -e, and a real Hydra sweep.

#include <string>

#include "tests/trainers/real_trainer.h"

namespace seedbed {
namespace {

class Snapshots : public RealTrainer {
 protected:
  // setuptools chooses its way by the layout. `trace` is the file by which that way shows.
  void ExpectSubmittedCodeToRun(const std::string& package, const std::string& trace) {
    box_.Write("pyproject.toml", "[project]\nname = 'pkg'\nversion = '1.5'\n");
    box_.Write(package + "/__init__.py", "SCORE = 1\n");
    box_.Write("scripts/train.py", "import pkg\nprint(f'score={pkg.SCORE}')\n");
    const std::string install =
        "python -m venv --system-site-packages --without-pip ../env && ../env/bin/python -m pip "
        "install -q --no-index --no-build-isolation -e . && ls ../env/lib/*/site-packages/";
    ASSERT_THAT(box_.Run({"sh", "-c", install + trace}), ExitsWith(0));
    Start("--snapshot --setup 'sed -i s/1/1000/ " + box_.Path(package) + "/__init__.py' -- " +
          box_.Path("../env/bin/python") + " scripts/train.py {seed}");
    ASSERT_TRUE(RunExitsWith(0));
    EXPECT_EQ(box_.Read("run/logs/train_0.stdout.txt"), "score=1\n");
    EXPECT_EQ(box_.Run({"../env/bin/python", "scripts/train.py"}).out, "score=1000\n");
    EXPECT_THAT(box_.Seedbed({"show", "run"}).out, ::testing::HasSubstr("pkg==1.5"));
  }
};

TEST_F(Snapshots, HoldAgainstAPthFile) {
  ExpectSubmittedCodeToRun("src/pkg", "__editable__.pkg*.pth");
}

TEST_F(Snapshots, HoldAgainstAnImportHook) {
  ExpectSubmittedCodeToRun("pkg", "__editable__*_finder.py");
}

TEST_F(Snapshots, EachSeedOfAHydraConfigsOwnSweepRunsOnce) {
  box_.Write("conf/c.yaml",
             "seed: 0\nlr: 1\nhydra: {mode: MULTIRUN, sweeper: {params: {lr: '2,3'}}}\n");
  box_.Write("train.py", R"(import hydra
@hydra.main(version_base="1.3", config_path="conf")
def main(config):
    print(config.lr, config.seed)
main()
)");
  Start("--config-name c --seeds 7");
  ASSERT_TRUE(RunExitsWith(0));
  EXPECT_EQ(box_.Read("run/lr-2/logs/train_0.stdout.txt"), "2 7\n");
  EXPECT_EQ(box_.Read("run/lr-3/logs/train_0.stdout.txt"), "3 7\n");
  EXPECT_TRUE(box_.Has("run/lr-3/train_0/.hydra/config.yaml"));
}

}  // namespace
}  // namespace seedbed
