#include "tests/support/hung_mount.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/match.h"
#include "common/os/files.h"

namespace seedbed {

bool HungMount::Prepare() {
  return access("/dev/fuse", W_OK) == 0 && FindProgram("bindfs", CurrentEnvironment()).ok() &&
         unshare(CLONE_NEWNS) == 0 &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

HungMount::HungMount(Sandbox& box, const std::string& backing, const std::string& point)
    : point_(box.Path(point)) {
  // At exit, LeakSanitizer would wait for ever to stop a thread whose call hangs.
  box.SetEnv("LSAN_OPTIONS", "detect_leaks=0");
  EXPECT_OK(MakeDirectories(box.Path(backing)));
  EXPECT_OK(MakeDirectories(point_));
  daemon_ = box.StartProgram({"bindfs", "-f", "--multithreaded", "-o",
                              "attr_timeout=0,entry_timeout=0,negative_timeout=0",
                              box.Path(backing), point_});
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(ReadFile("/proc/thread-self/mounts").value_or(""), " " + point_ + " ");
  })) << daemon_->Err();
}

HungMount::~HungMount() {
  daemon_.reset();  // Calls that hang now fail.
  umount2(point_.c_str(), MNT_DETACH);
}

void HungMount::Hang() const {
  daemon_->Signal(SIGSTOP);
  siginfo_t stopped = {};
  waitid(P_PID, daemon_->pid(), &stopped, WSTOPPED | WNOWAIT);
}

void HungMount::Recover() const { daemon_->Signal(SIGCONT); }

}  // namespace seedbed
