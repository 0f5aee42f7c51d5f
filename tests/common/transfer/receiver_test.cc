#include "common/transfer/receiver.h"

#include <unistd.h>

#include "common/os/files.h"
#include "common/transfer/sender.h"
#include "tests/support/sandbox.h"

namespace seedbed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

MATCHER_P(IsRefusedAs, words, "") {
  return absl::IsInvalidArgument(arg) && arg.message().find(words) != absl::string_view::npos;
}

class Transfer : public ::testing::Test {
 protected:
  Transfer() { box_.Write("home/train_1/theirs", "kept"); }

  Territory Side(const std::string& name) const {
    return {box_.Path(name), "train_0", {"logs/train_0.txt"}};
  }
  Receiver Open() const { return Receiver::Open(Side("home"), box_.Path("staging")).value(); }

  static pb::Piece File(const std::string& path, const std::string& data = "x") {
    pb::Piece piece;
    piece.mutable_entry()->set_path(path);
    piece.mutable_entry()->set_bytes(std::ssize(data));
    piece.mutable_entry()->set_checksum(ExtendChecksum(0, data));
    piece.set_data(data);
    return piece;
  }
  static pb::Piece Other(pb::Entry::Kind kind, const std::string& path,
                         const std::string& target = "") {
    pb::Piece piece = File(path, "");
    piece.mutable_entry()->set_kind(kind);
    piece.mutable_entry()->set_target(target);
    return piece;
  }
  static pb::Piece Link(const std::string& path, const std::string& target) {
    return Other(pb::Entry::KIND_LINK, path, target);
  }

  absl::Status Commit(const pb::Piece& piece) const {
    Receiver receiver = Open();
    pb::Parcel parcel;
    *parcel.add_pieces() = piece;
    const absl::Status taken = receiver.Take(parcel);
    return taken.ok() ? receiver.Commit() : taken;
  }

  // Sends all that is in away/, over a link that breaks after that many parcels. Returns its bytes.
  int64_t Send(int parcels = 1000) {
    Receiver receiver = Open();
    int64_t bytes = 0;
    Sender sender([&](pb::Parcel& parcel) {
      if (parcels-- <= 0) return absl::UnavailableError("cut");
      bytes += static_cast<int64_t>(parcel.ByteSizeLong());
      return receiver.Take(parcel);
    });
    const StagedSizes staged = receiver.Staged();
    const Inventory found = Side("away").Survey().value();
    sent_ = absl::OkStatus();
    for (const auto& [path, entry] : found) {
      if (sent_.ok()) sent_ = sender.Stage(entry, box_.Path("away/" + path), staged);
    }
    if (sent_.ok()) sent_ = sender.Flush();
    if (sent_.ok()) sent_ = receiver.Commit();
    return bytes;
  }

  Sandbox box_;
  absl::Status sent_;
};

TEST_F(Transfer, RefusesPathsOutsideTheTasksOwn) {
  for (const char* path :
       {"train_0/../run.json", "../x", "/train_0/x", "train_0//x", "train_0/.", ""}) {
    EXPECT_THAT(Commit(File(path)), IsRefusedAs("is not a plain path")) << path;
  }
  for (const char* path :
       {"train_1/theirs", "train_00/x", "run.json", "logs/train_1.txt", "train_0"}) {
    EXPECT_THAT(Commit(File(path)), IsRefusedAs("not among the task's own")) << path;
  }
  EXPECT_THAT(Commit(Other(pb::Entry::KIND_ABSENT, "train_1/theirs")), IsRefusedAs("task's own"));
  EXPECT_THAT(Commit(Link("logs/train_0.txt", "x")), IsRefusedAs("task's own"));
  EXPECT_EQ(box_.Read("home/train_1/theirs"), "kept");
  EXPECT_THAT(*ListDirectory(box_.Path("home")), ElementsAre("train_1"));
}

TEST_F(Transfer, RefusesLinksThatLeadOut) {
  for (const char* target : {"/tmp", "../../train_1", "../..", "x/../../..", "self/..", ""}) {
    EXPECT_THAT(Commit(Link("train_0/a/link", target)), IsRefusedAs("leads out")) << target;
  }
  for (const char* target : {"..", "../b/c", ".", "b"})
    EXPECT_OK(Commit(Link("train_0/a/link", target)));
}

TEST_F(Transfer, FollowsNoLinkThatIsAtHomeAlready) {
  box_.Write("home/train_0/own", "");
  ASSERT_EQ(symlink("../train_1", box_.Path("home/train_0/folder").c_str()), 0);
  ASSERT_EQ(symlink("../train_1/theirs", box_.Path("home/train_0/file").c_str()), 0);
  EXPECT_THAT(Commit(File("train_0/folder/theirs")), IsRefusedAs("beyond a link"));
  EXPECT_OK(Commit(Other(pb::Entry::KIND_ABSENT, "train_0/folder/theirs")));
  pb::Piece appended = File("train_0/file", "");
  appended.set_way(pb::Piece::WAY_APPENDED);
  EXPECT_FALSE(Commit(appended).ok());
  EXPECT_OK(Commit(File("train_0/file")));
  EXPECT_EQ(box_.Read("home/train_0/file"), "x");
  EXPECT_EQ(box_.Read("home/train_1/theirs"), "kept");
}

TEST_F(Transfer, RefusesAnEndlessFile) {
  pb::Piece piece = File("train_0/x", "more than it said");
  piece.mutable_entry()->set_bytes(4);
  EXPECT_THAT(Commit(piece), IsRefusedAs("beyond its size"));
  piece.mutable_entry()->set_bytes(kMostFileBytes + 1);
  EXPECT_THAT(Commit(piece), IsRefusedAs("is larger than"));
  EXPECT_FALSE(box_.Has("home/train_0/x"));
}

TEST_F(Transfer, GoesOnFromWhereItWasCutAndShowsNothingBefore) {
  const std::string weights(2 << 20, 'w');
  box_.Write("away/train_0/a", "small");
  box_.Write("away/train_0/b", weights);
  const int64_t first = Send(/*parcels=*/5);
  EXPECT_EQ(sent_, absl::UnavailableError("cut"));
  EXPECT_FALSE(box_.Has("home/train_0"));
  EXPECT_LT(first + Send(), std::ssize(weights) + 2000);
  EXPECT_OK(sent_);
  EXPECT_EQ(box_.Read("home/train_0/a"), "small");
  EXPECT_TRUE(box_.Read("home/train_0/b") == weights);
  EXPECT_TRUE(
      IsSameEntry(Side("home").Survey()->at("train_0/b"), Side("away").Survey()->at("train_0/b")));
}

TEST_F(Transfer, StartsAgainIfWhatWasStagedIsDamaged) {
  const std::string weights(1 << 20, 'w');
  box_.Write("away/train_0/b", weights);
  Send(/*parcels=*/2);
  box_.Write("staging/" + ListDirectory(box_.Path("staging"))->at(0), std::string(1000, '\0'));
  Send();
  EXPECT_THAT(std::string(sent_.message()), HasSubstr("changed while"));
  Send();
  EXPECT_TRUE(box_.Read("home/train_0/b") == weights);
}

TEST_F(Transfer, AFolderAndAFileMayTakeEachOthersPlaces) {
  box_.Write("home/train_0/last/weights", "old");
  box_.Write("home/train_0/step", "old");
  box_.Write("away/train_0/step/weights", "new");
  ASSERT_EQ(symlink(box_.Path("away/train_0/step").c_str(), box_.Path("away/train_0/last").c_str()),
            0);
  Send();
  EXPECT_OK(sent_);
  ASSERT_OK(RemoveTree(box_.Path("away")));
  EXPECT_EQ(box_.Read("home/train_0/last/weights"), "new");
}

}  // namespace
}  // namespace seedbed
