// What users install: the wheel, the tarball, the .deb and `cmake --install`.
#include <unistd.h>

#include <csignal>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/os/files.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Package : public ::testing::Test {
 protected:
  ProcessResult Shell(const std::string& script) { return box_.Run({"bash", "-ec", script}); }

  // Leaves a package of that format in out/.
  void Make(const std::string& format) {
    const ProcessResult made =
        box_.Run({SourcePath("deploy/package/package.sh"), SeedbedPath(), "out", format});
    if (absl::StrContains(made.err, "needs shared libraries")) GTEST_SKIP() << made.err;
    ASSERT_THAT(made, ExitsWith(0));
  }

  bool Unusable() { return IsSkipped() || HasFatalFailure(); }

  // A root folder with the program, a shell and that shell's libraries: no /proc, /dev or /tmp.
  void MakeBareRoot() {
    if (geteuid() != 0) GTEST_SKIP() << "chroot needs root";
    Make("tarball");
    if (Unusable()) return;
    ASSERT_THAT(Shell(R"(
      mkdir tar; tar -xf out/*.tar.gz -C tar --strip-components=1
      install -D tar/bin/seedbed root/bin/seedbed
      install -D /bin/sh root/bin/sh
      cp --parents $(ldd /bin/sh | grep -o '/[^ ]*') root
      install -d -o 65534 root/home)"),
                ExitsWith(0));
  }

  std::unique_ptr<Process> StartInBareRoot(const std::string& user, const std::string& command) {
    return box_.StartProgram({"/usr/sbin/chroot", "--userspec=" + user, "root", "/bin/sh", "-c",
                              "export PATH=/bin SEEDBED_HOME=/home/state; cd /home; " + command});
  }

  void ExpectSweepInBareRoot(const std::string& user) {
    box_.Write("root/home/train.sh", R"(echo "{\"loss\": $(($1 * $2))}" >"$3/metrics.jsonl")");
    const std::string sweep = "seedbed run --run-dir run --seeds 1-3 --vary k=1,10 -- ";
    EXPECT_THAT(StartInBareRoot(user, sweep + "sh train.sh {seed} {k} {dir}")->Wait(),
                ExitsWith(0));
    const Json summary = box_.ReadJson("root/home/run/k-10/metrics/summary.json");
    EXPECT_EQ(summary["variants"].at(0)["metrics"]["loss"]["mean"].as_number(), 20);
  }

  void ExpectDemoToRun(const std::string& prefix) {
    EXPECT_THAT(box_.Run({SourcePath("tests/deploy/demo.sh"), box_.Path(prefix), "--epochs=5"}),
                ExitsWith(0));
  }

  // An archive, the compiler's own, a library of headers, an embedded script, and a licence's text.
  void ExpectNotices(const std::string& prefix) {
    const std::string notices = box_.Read(prefix + "/share/doc/seedbed/copyright");
    for (const char* text : {"== grpc ", "== glibc ", "== rapidjson ", "chart.js ",
                             "GNU LESSER GENERAL PUBLIC LICENSE"}) {
      EXPECT_TRUE(absl::StrContains(notices, text)) << text;
    }
    EXPECT_FALSE(absl::StrContains(notices, "== googletest "));
  }

  Sandbox box_;
};

TEST_F(Package, TarballsProgramRunsASweepInABareChroot) {
  MakeBareRoot();
  if (Unusable()) return;
  ExpectSweepInBareRoot("0:0");
  ExpectNotices("tar");
}

TEST_F(Package, TarballsProgramRunsASweepAsAnOrdinaryUser) {
  MakeBareRoot();
  if (!Unusable()) ExpectSweepInBareRoot("65534:65534");
}

TEST_F(Package, DeafSeedAndItsChildAreKilledEvenWithoutProc) {
  MakeBareRoot();
  if (Unusable()) return;
  // The child is the first half of a pipeline, since `&` would need /dev/null.
  box_.Write("root/home/train.sh", "trap '' INT; while :; do :; done | { : >ready; read -r _; }");
  const auto run = StartInBareRoot("0:0", "exec seedbed run -s 1 --grace 0 -- sh train.sh {seed}");
  ASSERT_TRUE(Eventually([&] { return box_.Has("root/home/ready"); })) << run->Err();
  run->Signal(SIGINT);
  EXPECT_EQ(run->Wait().exit_code, 130);
  EXPECT_TRUE(Eventually([&] { return box_.Processes().empty(); }));
}

TEST_F(Package, DebRunsTheDemoOutsideTheCheckout) {
  Make("deb");
  if (Unusable()) return;
  // As root it is really installed, but into the sandbox.
  ASSERT_THAT(Shell(geteuid() == 0 ? "mkdir -p deb/var/lib/dpkg; PATH=$PATH:/usr/sbin "
                                     "dpkg --root=$PWD/deb --log=dpkg.log --install out/*.deb"
                                   : "dpkg-deb --extract out/*.deb deb"),
              ExitsWith(0));
  EXPECT_TRUE(box_.Has("deb/usr/share/zsh/vendor-completions/_seedbed"));
  ExpectNotices("deb/usr");
  ExpectDemoToRun("deb/usr");
}

TEST_F(Package, WheelRunsTheDemoInAVirtualEnvironment) {
  Make("wheel");
  if (Unusable()) return;
  // `wheel unpack` checks each file against RECORD, which pip does not.
  ASSERT_THAT(Shell(R"(
    /usr/bin/python3 -m wheel unpack out/*-py3-none-manylinux*.whl
    /usr/bin/python3 -m venv --without-pip venv
    /usr/bin/python3 -m pip --python venv/bin/python install --no-index out/*.whl)"),
              ExitsWith(0));
  ExpectNotices("venv");
  ExpectDemoToRun("venv");
}

TEST_F(Package, CmakeInstallsTheProgramAndWhatGoesWithIt) {
  ASSERT_THAT(box_.Run({"cmake", "--install", DirName(SeedbedPath()), "--prefix", "a prefix"}),
              ExitsWith(0));
  for (const char* file :
       {"share/man/man1/seedbed.1.gz", "share/bash-completion/completions/seedbed",
        "share/systemd/user/seedbed-worker.service"}) {
    EXPECT_TRUE(box_.Has(JoinPath("a prefix", file))) << file;
  }
  EXPECT_THAT(box_.Run({"a prefix/bin/seedbed", "--version"}).out,
              ContainsRegex("^seedbed [0-9]+\\.[0-9]+\\.[0-9]+"));
}

TEST_F(Package, SystemdAcceptsTheUnits) {
  if (!FindProgram("systemd-analyze", box_.environment()).ok()) GTEST_SKIP() << "no systemd";
  box_.SetEnv("XDG_RUNTIME_DIR", box_.Path());
  const std::string units = ShellQuote(SourcePath("deploy/systemd"));
  for (const std::string& which : {units + "/system/*", "--user " + units + "/user/*"}) {
    const ProcessResult result = Shell("systemd-analyze verify --man=no " + which);
    EXPECT_THAT(result, ExitsWith(0));
    // It only warns of a key or a value that it does not know.
    EXPECT_THAT(result.err, ::testing::Not(HasSubstr("seedbed-")));
  }
}

TEST_F(Package, AsProcessOneTheWorkerHandsItsSeedBackOnSigterm) {
  if (Shell("unshare --pid --fork --mount-proc true").exit_code != 0) GTEST_SKIP() << "needs root";
  const auto coordinator = box_.Start({"coordinator", "--listen", "127.0.0.1:0"});
  const auto container =
      box_.StartProgram({"unshare", "--pid", "--fork", "--mount-proc", SeedbedPath(), "worker"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(coordinator->Err(), "is listening"); }));
  box_.Write("train.sh", "trap 'touch saved; exit' INT; touch ready; while :; do sleep 0.1; done");
  const auto run = box_.Start({"run", "--run-dir=run", "-s", "1", "-ng", "0", "--max-lost=0", "--",
                               "sh", "train.sh", "{seed}"});
  ASSERT_TRUE(Eventually([&] { return box_.Has("ready"); })) << run->Err();

  const pid_t outer = container->pid();
  ASSERT_THAT(Shell(absl::StrCat("kill $(cat /proc/", outer, "/task/", outer, "/children)")),
              ExitsWith(0));
  EXPECT_THAT(container->Wait(), ExitsWith(0));
  EXPECT_TRUE(box_.Has("saved"));
  EXPECT_EQ(run->Wait().exit_code, 1);
  EXPECT_EQ(box_.ReadJson("run/run.json")["tasks"].at(0)["attempts"].at(0)["outcome"], "lost");
}

}  // namespace
}  // namespace seedbed
