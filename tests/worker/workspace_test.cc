#include <fcntl.h>
#include <sys/stat.h>

#include "common/code/digest.h"
#include "common/os/files.h"
#include "tests/support/sandbox.h"
#include "worker/workspace/code_cache.h"
#include "worker/workspace/housekeeping.h"
#include "worker/workspace/mirror.h"

namespace seedbed {
namespace {

void SetModifiedAt(const std::string& path, time_t seconds) {
  const timespec times[] = {{seconds, 0}, {seconds, 0}};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times, 0), 0);
}

TEST(MirrorTest, MovesWholePathsOfTheProjectAndTheRunAndNoOthers) {
  pb::Launch launch;
  launch.mutable_key()->set_run_id("r");
  launch.set_run_dir("/p/runs/x");
  launch.mutable_snapshot()->set_source("/p");
  for (const char* word : {"/p/a.py", "--in=/p/runs/x/b:/p", "/p2/a", "/q/p/a", "{dir}/p",
                           "/p/runs/xy", "/p+v2/a", "@/p/a"}) {
    launch.mutable_command()->add_args(word);
  }
  PointAtMirror("/w", &launch);
  EXPECT_THAT(
      launch.command().args(),
      testing::ElementsAre("/w/r/.seedbed/snapshot/a.py", "--in=/w/r/b:/w/r/.seedbed/snapshot",
                           "/p2/a", "/q/p/a", "{dir}/p", "/w/r/.seedbed/snapshot/runs/xy",
                           "/p+v2/a", "@/w/r/.seedbed/snapshot/a"));
}

TEST(CodeCacheTest, KeepsWhatWasUsedLastAndNeverGivesWhatIsDamaged) {
  const Sandbox box;
  const CodeCache cache(box.Path("space"));
  const auto keep = [&](char filler) {
    const std::string content(100'000, filler);
    box.Write("file", content);
    pb::Entry file;
    file.set_digest(DigestOf(content));
    file.set_mode(0644);
    cache.Keep(file, box.Path("file"));
    SetModifiedAt(box.Path("space/code/" + file.digest()), filler);
    return file;
  };
  const pb::Entry a = keep('a');
  const pb::Entry b = keep('b');
  const pb::Entry c = keep('c');
  ASSERT_TRUE(cache.CopyOut(a, box.Path("copy")));
  cache.Trim(250'000);
  EXPECT_TRUE(cache.CopyOut(a, box.Path("copy")));
  EXPECT_FALSE(cache.CopyOut(b, box.Path("copy")));
  EXPECT_TRUE(cache.CopyOut(c, box.Path("copy")));
  box.Write("space/code/" + c.digest(), "cut short");
  EXPECT_FALSE(cache.CopyOut(c, box.Path("copy")));
}

TEST(HousekeepingTest, TidyingSparesTheLatestProgramsAndRunsThatAreRecentOrLive) {
  const Sandbox box;
  for (const char* folder : {"programs/1", "programs/2", "programs/3", "programs/4", "visits/old",
                             "visits/live", "visits/new"}) {
    box.Write(JoinPath(folder, "lock"), "");
  }
  for (const char* old : {"programs/2", "visits/old", "visits/live"})
    SetModifiedAt(box.Path(old), 1);
  const Fd lock = LockFile(box.Path("visits/live/lock")).value();
  TidyWorkspace(box.Path());
  EXPECT_THAT(*ListDirectory(box.Path("programs")), testing::ElementsAre("1", "3", "4"));
  EXPECT_THAT(*ListDirectory(box.Path("visits")), testing::ElementsAre("live", "new"));
}

}  // namespace
}  // namespace seedbed
