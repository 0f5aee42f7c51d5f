#include "common/os/host.h"

#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

TEST(HostTest, KnowsTheMountsWhoseLocksAreLocal) {
  const Sandbox box;
  box.Write("proc/self/mounts",
            "/dev/sda1 / ext4 rw 0 0\n"
            "s:/h /home nfs4 rw,vers=4.2,local_lock=none 0 0\n"
            "s:/o /home/old\\040data nfs rw,vers=3,nolock,local_lock=all 0 0\n"
            "beegfs_nodev /work beegfs rw,cfgFile=/etc/beegfs/beegfs-client.conf 0 0\n"
            "m@o2ib:/a /scratch lustre rw,localflock,lazystatfs 0 0\n"
            "m@o2ib:/b /scratch2 lustre rw,flock,lazystatfs 0 0\n");
  const auto why = [&](const char* path) { return WhyLocksAreLocal(path, box.Path()); };
  EXPECT_EQ(why("/home/old data/runs"), "NFS mounted with nolock");
  EXPECT_THAT(why("/work"), testing::StartsWith("BeeGFS"));
  EXPECT_EQ(why("/scratch/ada"), "Lustre mounted with localflock");
  for (const char* sound : {"/tmp", "/home/ada", "/scratch2/ada"})
    EXPECT_EQ(why(sound), "") << sound;
}

TEST(HostTest, ReadsWhatLogindDoesAtLogout) {
  const Sandbox box;
  const auto harm = [&](uid_t uid = 1000) {
    const LogoutHarm found = HarmOfLogout("ada", uid, box.Path());
    return std::string(found.removes_shared_memory ? "R" : "") + (found.kills_processes ? "K" : "");
  };
  box.Write("etc/systemd/logind.conf", "[Login]\n#KillUserProcesses=no\n#RemoveIPC=yes\n");
  EXPECT_EQ(harm(), "") << "logind is not running";
  box.Write("run/systemd/seats/seat0", "");
  EXPECT_EQ(harm(), "R");
  box.Write("etc/systemd/logind.conf.d/site.conf",
            "[Login]\nKillUserProcesses = yes\n#RemoveIPC=no\n");
  EXPECT_EQ(harm(), "RK");
  EXPECT_EQ(harm(0), "");
  box.Write("var/lib/systemd/linger/ada", "");
  EXPECT_EQ(harm(), "K");
  box.Write("etc/systemd/logind.conf.d/z.conf", "[Login]\nKillExcludeUsers=root ada\n");
  EXPECT_EQ(harm(), "");
}

}  // namespace
}  // namespace seedbed
