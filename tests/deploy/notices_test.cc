// Packaging refuses a program that holds a library whose notice it cannot find.
#include <string>

#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

// A build tree, whose program has linked lib/libextra.a from outside the source.
class Notices : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!FindProgram("dpkg-query", box_.environment()).ok()) GTEST_SKIP() << "needs Debian";
    box_.Write("lib/libextra.a", "");
    box_.Write("tree/seedbed", "#!/bin/sh\necho seedbed 1.0.0\n");
    box_.Write("tree/seedbed.link.d", "seedbed: ../lib/libextra.a\n\n../lib/libextra.a:\n");
    box_.Write("tree/build.ninja", "build seedbed: phony\n");
    box_.Write("tree/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL=" + box_.Path("source"));
  }

  ProcessResult Pack(const std::string& program) {
    return box_.Run({SourcePath("deploy/package/package.sh"), program, "out"});
  }

  Sandbox box_;
};

TEST_F(Notices, ALibraryOfNoPackageIsRefused) {
  EXPECT_THAT(Pack("tree/seedbed"), ExitsSaying(1, "libextra.a is built into the program"));
  EXPECT_FALSE(box_.Has("out"));
}

TEST_F(Notices, APackageWithNoCopyrightFileIsRefused) {
  box_.Write("bin/dpkg-query", R"(#!/bin/sh
    if [ "$1" = --search ]; then echo "libextra-dev:amd64: $2"; else echo libextra-dev extra 1; fi)");
  box_.SetEnv("PATH", box_.Path("bin") + ":/usr/bin:/bin");
  EXPECT_THAT(Pack("tree/seedbed"), ExitsSaying(1, "libextra-dev/copyright is missing"));
  EXPECT_FALSE(box_.Has("out"));
}

TEST_F(Notices, AProgramAwayFromItsBuildTreeIsRefused) {
  box_.Write("copy/seedbed", box_.Read("tree/seedbed"));
  EXPECT_THAT(Pack("copy/seedbed"), ExitsSaying(1, "has no record of what it links"));
}

}  // namespace
}  // namespace seedbed
