#include "coordinator/rpc/code_listing.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "common/base/status.h"
#include "common/code/digest.h"
#include "common/os/files.h"
#include "common/transfer/territory.h"

namespace seedbed {
namespace {

class CodeLister {
 public:
  explicit CodeLister(const pb::RunSpec& spec) : sent_(spec.shipping().send()) {}

  // `dir` has no link in it. Of a folder that lies outside the snapshot, only what is sent counts.
  absl::Status AddContent(const std::string& folder, const std::string& dir, bool outside) {
    if (!entered_.insert(dir).second) return absl::OkStatus();  // A loop of links.
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(dir));
    for (const std::string& name : names) {
      const std::string path = JoinPath(folder, name);
      // The snapshot's repository borrows from the project's, which is not there.
      if (path == ".git" || name == "__pycache__" || (outside && !BearsOnSent(path))) continue;
      RETURN_IF_ERROR(Add(path, JoinPath(dir, name), outside));
    }
    entered_.erase(dir);
    return absl::OkStatus();
  }

  CodeListing code;

 private:
  bool BearsOnSent(const std::string& path) const {
    return std::ranges::any_of(
        sent_, [&](const std::string& sent) { return LiesIn(path, sent) || LiesIn(sent, path); });
  }

  absl::Status Add(const std::string& path, const std::string& source, bool outside) {
    struct stat info;
    if (lstat(source.c_str(), &info) != 0) return absl::OkStatus();
    if (S_ISLNK(info.st_mode) && BearsOnSent(path) && Exists(source)) {
      return Add(path, RealPath(source), /*outside=*/true);
    }
    pb::Entry entry;
    if (S_ISLNK(info.st_mode)) {
      std::error_code ignored;
      entry.set_path(path);
      entry.set_kind(pb::Entry::KIND_LINK);
      entry.set_target(std::filesystem::read_symlink(source, ignored).native());
    } else if (S_ISDIR(info.st_mode)) {
      entry = EntryOf(path, info);
    } else if (S_ISREG(info.st_mode)) {
      entry = EntryOf(path, info);
      ASSIGN_OR_RETURN(*entry.mutable_digest(), DigestOfFile(source));
    } else {
      return absl::OkStatus();
    }
    if (code.sources.size() == kMostEntries) {
      return Invalid("--send names over ", kMostEntries,
                     " files; copy them, and use --remote-data");
    }
    *code.listing.add_entries() = std::move(entry);
    code.sources.push_back(source);
    return S_ISDIR(info.st_mode) ? AddContent(path, source, outside) : absl::OkStatus();
  }

  const google::protobuf::RepeatedPtrField<std::string>& sent_;
  std::set<std::string> entered_;
};

}  // namespace

absl::StatusOr<CodeListing> CodeListing::Of(const pb::RunSpec& spec) {
  CodeLister lister(spec);
  RETURN_IF_ERROR(lister.AddContent("", RealPath(spec.working_dir()), /*outside=*/false));
  std::error_code missing;
  const bool empty = std::filesystem::is_empty(spec.snapshot().data_src(), missing);
  lister.code.listing.set_has_data(!empty && !missing);
  return std::move(lister.code);
}

}  // namespace seedbed
