#include "metrics/read/read_seeds.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/os/files.h"
#include "metrics/read/packing.h"
#include "tests/support/sandbox.h"

namespace seedbed::metrics {
namespace {

using ::testing::ElementsAre;

std::atomic<int> seeds_summarized = 0;

struct Scaling {
  double factor = 1;
};
using LastValues = std::map<std::string, double>;

LastValues ScaledLastValues(SeedMetrics& seed, const Scaling& scaling) {
  ++seeds_summarized;
  LastValues values;
  for (const auto& [key, series] : seed.series()) values[key] = scaling.factor * series->Latest();
  return values;
}

// The real file system, with a hook on each way in which others differ.
class OddFileSystem : public FileSystem {
 public:
  std::function<absl::Status(const std::string&)> on_open = [](auto&) { return absl::OkStatus(); };
  std::function<FileStamp(FileStamp)> restamp = [](FileStamp stamp) { return stamp; };
  // As on NFS, where only opening a file fetches its attributes anew.
  bool remembers_stats = false;
  bool read_only = false;

  absl::StatusOr<FileStamp> Stat(const std::string& path) override {
    ASSIGN_OR_RETURN(const FileStamp stamp, Real().Stat(path));
    const std::lock_guard lock(mutex_);
    return remembers_stats ? stats_.try_emplace(path, stamp).first->second : restamp(stamp);
  }
  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) override {
    RETURN_IF_ERROR(on_open(path));
    ASSIGN_OR_RETURN(auto file, Real().Open(path));
    auto restamped = std::make_unique<File>();
    restamped->own_stamp = restamp(file->stamp());
    restamped->file = std::move(file);
    return restamped;
  }
  absl::StatusOr<std::vector<Entry>> List(const std::string& path, size_t most) override {
    return Real().List(path, most);
  }
  bool IsLocked(const std::string& path) override { return Real().IsLocked(path); }
  absl::Status CheckWritable(const std::string& path) override {
    return read_only ? absl::PermissionDeniedError(path) : absl::OkStatus();
  }
  absl::Status Replace(const std::string& path, absl::FunctionRef<void(Sink)> fill,
                       const WriteOptions& options) override {
    RETURN_IF_ERROR(CheckWritable(path));
    return Real().Replace(path, fill, options);
  }
  absl::Status Overwrite(const std::string& path, absl::string_view data) override {
    return Write(path, data);
  }
  absl::Status MakeDirectories(const std::string& path) override {
    RETURN_IF_ERROR(CheckWritable(path));
    return Real().MakeDirectories(path);
  }
  absl::Status Remove(const std::string& path) override { return Real().Remove(path); }

 private:
  struct File : ReadableFile {
    const FileStamp& stamp() const override { return own_stamp; }
    absl::Status Read(int64_t offset, int64_t count, std::string* out) const override {
      return file->Read(offset, count, out);
    }
    std::unique_ptr<ReadableFile> file;
    FileStamp own_stamp;
  };

  std::mutex mutex_;
  std::map<std::string, FileStamp> stats_;
};

class ReadSeedsTest : public testing::Test {
 protected:
  static constexpr char kFile[] = "run/train_0/metrics.csv";

  // A file large enough to be cached, whose last score is `last`.
  static std::string LongCsv(int last, int rows = 100) {
    std::string text = "step,score,note\n";
    for (int step = 1; step <= rows; ++step) {
      absl::StrAppend(&text, step, ",", step == rows ? last : 0, ",", std::string(1000, 'x'), "\n");
    }
    return text;
  }

  ReadSeedsTest() {
    box_.Write(kFile, LongCsv(1));
    box_.Write("run/train_1/metrics.csv", LongCsv(2));
  }

  std::vector<SeedToRead> Seeds(int count = 2) {
    std::vector<SeedToRead> seeds;
    for (int i = 0; i < count; ++i) {
      seeds.push_back(
          {TaskFiles::In(box_.Path("run"), SeedName(i)), options_, writer_, box_.Path("run")});
      seeds.back().files.fs = &fs_;
    }
    return seeds;
  }

  // Each seed's score, or -1.
  std::vector<double> Scores(Scaling scaling = {}, int count = 2) {
    seeds_summarized = 0;
    std::vector<double> scores;
    for (LastValues& values : ReadSeeds(Seeds(count), ScaledLastValues, scaling)) {
      scores.push_back(values.try_emplace("score", -1).first->second);
    }
    return scores;
  }

  // Files that were written a moment ago are not cached yet.
  void WarmUp() {
    ASSERT_TRUE(Eventually([&] { return !Scores().empty() && seeds_summarized == 0; }));
  }

  std::vector<std::string> CacheFiles() {
    std::vector<std::string> files;
    const auto names = ListDirectory(box_.Path("run/.seedbed-cache"));
    for (const std::string& name : names.value()) {
      if (name != ".gitignore") files.push_back("run/.seedbed-cache/" + name);
    }
    return files;
  }

  // Keeps the file's inode and mtime.
  void EditInPlace(const std::string& text) {
    const auto modified = std::filesystem::last_write_time(box_.Path(kFile));
    std::ofstream(box_.Path(kFile)) << text;
    std::filesystem::last_write_time(box_.Path(kFile), modified);
  }

  Sandbox box_;
  OddFileSystem fs_;
  ReadOptions options_;
  Writer writer_ = Writer::kSucceeded;
};

TEST_F(ReadSeedsTest, OnlyASeedThatChangedIsReadAgain) {
  WarmUp();
  EXPECT_THAT(Scores(), ElementsAre(1, 2));
  std::ofstream(box_.Path(kFile), std::ios::app) << "101,7,x\n";
  EXPECT_THAT(Scores(), ElementsAre(7, 2));
  EXPECT_EQ(seeds_summarized, 1);
}

TEST_F(ReadSeedsTest, AnEditThatKeepsSizeAndTimeIsSeen) {
  WarmUp();
  EditInPlace(LongCsv(5));
  EXPECT_THAT(Scores(), ElementsAre(5, 2));
}

TEST_F(ReadSeedsTest, AShrunkFileIsSeen) {
  WarmUp();
  EditInPlace(LongCsv(3, /*rows=*/90));
  EXPECT_THAT(Scores(), ElementsAre(3, 2));
}

TEST_F(ReadSeedsTest, AFileReplacedByAnOlderOneIsSeen) {
  box_.Write("older.csv", LongCsv(4));
  WarmUp();
  std::filesystem::rename(box_.Path("older.csv"), box_.Path(kFile));
  EXPECT_THAT(Scores(), ElementsAre(4, 2));
}

TEST_F(ReadSeedsTest, AddedAndRemovedFilesAreSeenAtAnyDepth) {
  box_.Write("run/train_0/a/b/readme", "");
  WarmUp();
  box_.Write("run/train_0/a/b/m.jsonl", "{\"step\": 1, \"score\": 6}\n");
  EXPECT_THAT(Scores(), ElementsAre(6, 2));
  WarmUp();
  std::filesystem::remove(box_.Path("run/train_0/a/b/m.jsonl"));
  EXPECT_THAT(Scores(), ElementsAre(1, 2));
  EXPECT_THAT(Scores({}, /*count=*/3), ElementsAre(1, 2, -1));
}

TEST_F(ReadSeedsTest, ALogThatWasMissingIsSeen) {
  options_.keys = {"score"};
  box_.Write(kFile, "step,other" + LongCsv(1).substr(10));
  WarmUp();
  EXPECT_THAT(Scores(), ElementsAre(-1, 2));
  box_.Write("run/logs/train_0.stdout.txt", "step=1 score=8\n");
  EXPECT_THAT(Scores(), ElementsAre(8, 2));
}

TEST_F(ReadSeedsTest, OtherOptionsGetOtherSummaries) {
  box_.Write(kFile, LongCsv(1) + "101,9,x");
  WarmUp();
  EXPECT_THAT(Scores(), ElementsAre(9, 2));
  EXPECT_THAT(Scores({.factor = 10}), ElementsAre(90, 20));
  writer_ = Writer::kGone;
  EXPECT_THAT(Scores(), ElementsAre(1, 2));
  options_.patterns = {"*.jsonl"};
  EXPECT_THAT(Scores(), ElementsAre(-1, -1));
  options_ = {.keys = {"note"}};
  EXPECT_THAT(Scores(), ElementsAre(-1, -1));
}

TEST_F(ReadSeedsTest, NoDamageToTheCacheChangesAResult) {
  WarmUp();
  const std::string path = CacheFiles().at(0);
  const std::string whole = box_.Read(path);
  for (size_t at = 0; at < whole.size(); at += 7) {
    std::string flipped = whole;
    flipped[at] ^= 0x10;
    box_.Write(path, at % 2 == 0 ? flipped : whole.substr(0, at));
    ASSERT_THAT(Scores(), ElementsAre(1, 2)) << at;
    ASSERT_EQ(seeds_summarized, 2) << at;
  }
  WarmUp();
}

TEST_F(ReadSeedsTest, AReadOnlyDirectoryWorksWithOrWithoutACache) {
  fs_.read_only = true;
  EXPECT_THAT(Scores(), ElementsAre(1, 2));
  EXPECT_FALSE(box_.Has("run/.seedbed-cache"));
  fs_.read_only = false;
  WarmUp();
  fs_.read_only = true;
  EditInPlace(LongCsv(5));
  EXPECT_THAT(Scores(), ElementsAre(5, 2));
  EXPECT_EQ(seeds_summarized, 1);
}

TEST_F(ReadSeedsTest, AttributesThatNfsRemembersAreNotTrusted) {
  WarmUp();
  fs_.remembers_stats = true;
  ASSERT_OK(fs_.Stat(box_.Path(kFile)).status());
  EditInPlace(LongCsv(5));
  EXPECT_THAT(Scores(), ElementsAre(5, 2));
}

TEST_F(ReadSeedsTest, TwoWritesWithinOneTickOfTheFileClockAreBothSeen) {
  // A server whose clock is years behind ours, and does not move while the test runs.
  fs_.restamp = [](FileStamp stamp) {
    stamp.modified_ns = stamp.changed_ns = 1'000'000'000'000'000'000;
    return stamp;
  };
  EXPECT_THAT(Scores(), ElementsAre(1, 2));
  EditInPlace(LongCsv(5));
  EXPECT_THAT(Scores(), ElementsAre(5, 2));
}

TEST_F(ReadSeedsTest, WhatCameOfAFailedCallIsNotKept) {
  box_.Write("run/train_0/m.jsonl", "{\"step\": 1, \"score\": 6}\n");
  WarmUp();
  ASSERT_OK(RemoveTree(box_.Path("run/.seedbed-cache")));
  fs_.on_open = [](const std::string& path) {
    return absl::EndsWith(path, ".jsonl") ? absl::UnavailableError("EIO") : absl::OkStatus();
  };
  EXPECT_THAT(Scores(), ElementsAre(1, 2));
  fs_.on_open = OddFileSystem().on_open;
  EXPECT_THAT(Scores(), ElementsAre(6, 2));
}

TEST_F(ReadSeedsTest, FewTopicsAreKeptAndASmallRunGetsNoCache) {
  WarmUp();
  for (int factor = 2; factor < 20; ++factor) Scores({.factor = 1.0 * factor});
  EXPECT_EQ(CacheFiles().size(), 8);

  ASSERT_OK(RemoveTree(box_.Path("run")));
  box_.Write(kFile, LongCsv(1, /*rows=*/3));
  EXPECT_THAT(Scores(), ElementsAre(1, -1));
  EXPECT_FALSE(box_.Has("run/.seedbed-cache"));
}

TEST_F(ReadSeedsTest, SeedsTooLargeForTheFirstRoundAreReadWhole) {
  box_.Write(kFile, LongCsv(3, /*rows=*/2000));
  EXPECT_THAT(Scores(), ElementsAre(3, 2));
  EXPECT_EQ(seeds_summarized, 2);
  WarmUp();
}

TEST_F(ReadSeedsTest, FileCallsOfManySeedsOverlap) {
  constexpr int kSeeds = 16;
  for (int i = 0; i < kSeeds; ++i)
    box_.Write(absl::StrCat("run/train_", i, "/metrics.csv"), LongCsv(1, 1));
  std::atomic<int> opening = 0;
  fs_.on_open = [&](const std::string& path) {
    if (!absl::EndsWith(path, ".csv")) return absl::OkStatus();
    ++opening;
    EXPECT_TRUE(Eventually([&] { return opening >= kSeeds; }));
    return absl::OkStatus();
  };
  EXPECT_EQ(Scores({}, kSeeds), std::vector<double>(kSeeds, 1));
}

TEST_F(ReadSeedsTest, SeedsAreVisitedInOrderUntilNoMoreAreWanted) {
  box_.Write(kFile, LongCsv(1, /*rows=*/2000));
  std::vector<size_t> visited;
  VisitSeeds(Seeds(20), [&](size_t index, SeedMetrics& seed) {
    EXPECT_EQ(seed.Find("score") != nullptr, index < 2);
    visited.push_back(index);
    return index < 4;
  });
  EXPECT_THAT(visited, ElementsAre(0, 1, 2, 3, 4));
}

struct Packed {
  std::map<std::string, std::vector<Point>> curves;
  std::optional<Point> some;
  std::optional<std::string> none;
  Writer writer = Writer::kRunning;

  friend bool operator==(const Packed&, const Packed&) = default;
};

TEST(PackingTest, AStructComesBackWholeOrNotAtAll) {
  const Packed original = {
      {{"a", {{1, 0.1}, {2, -0.0}}}, {"", {}}}, Point{3, 4}, {}, Writer::kGone};
  const std::string bytes = Pack(original);
  Packed copy = {.none = "stale"};
  ASSERT_TRUE(Unpack(bytes, copy));
  EXPECT_TRUE(copy == original);
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(Unpack(bytes.substr(0, size), copy));
  EXPECT_FALSE(Unpack(bytes + "x", copy));
}

}  // namespace
}  // namespace seedbed::metrics
