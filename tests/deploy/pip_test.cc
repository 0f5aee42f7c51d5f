// pip's build from source, short of compiling: tests/deploy/build_from_clone.sh does that.
#include <string>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::HasSubstr;

// Has what the backend reads in source/, and an empty virtual environment in venv/.
class Pip : public ::testing::Test {
 protected:
  void SetUp() override {
    if (box_.Run({"/usr/bin/python3", "-c", "import pip"}).exit_code != 0) {
      GTEST_SKIP() << "needs Debian's python3-pip";
    }
    const std::string script = R"(
      mkdir source
      /usr/bin/python3 -m venv --without-pip venv
      cd "$0"
      cp -r --parents pyproject.toml CMakeLists.txt dev tools/install.sh deploy "$OLDPWD/source")";
    ASSERT_THAT(box_.Run({"bash", "-ec", script, SourcePath("")}), ExitsWith(0));
  }

  ProcessResult Install() {
    return box_.Run({"/usr/bin/python3", "-m", "pip", "--python", "venv/bin/python", "install",
                     "--no-index", "--no-cache-dir", "./source"});
  }

  Sandbox box_;
};

TEST_F(Pip, InstallsWhatDevBuilds) {
  box_.Write("source/dev", "#!/bin/sh\nln -s \"$BUILT\" \"$1\"\n");
  box_.SetEnv("BUILT", DirName(SeedbedPath()));
  ASSERT_THAT(Install(), ExitsWith(0));
  EXPECT_EQ(box_.Run({"venv/bin/seedbed", "--version"}).out, box_.Seedbed({"--version"}).out);
}

TEST_F(Pip, NamesWhatTheBuildLacksAndInstallsNothing) {
  box_.Write("bin/dpkg-query", "#!/bin/sh\ncase $* in *libre2-dev) exit 1; esac\necho installed\n");
  for (const char* program : {"bin/apt-get", "bin/sudo"}) {
    box_.Write(program, absl::StrCat("#!/bin/sh\ntouch '", box_.Path("ran"), "'\nexit 1\n"));
  }
  box_.SetEnv("PATH", box_.Path("bin") + ":/usr/bin:/bin");
  box_.SetEnv("CONDA_PREFIX", "");
  const ProcessResult result = Install();
  EXPECT_THAT(result, ExitsSaying(1, "apt-get install libre2-dev\n"));
  EXPECT_THAT(result.err, HasSubstr("conda create -n seedbed"));
  EXPECT_FALSE(box_.Has("ran"));
}

}  // namespace
}  // namespace seedbed
