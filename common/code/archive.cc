#include "common/code/archive.h"

#include <sys/stat.h>

#include <cerrno>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/code/digest.h"
#include "common/os/files.h"
#include "common/rundir/layout.h"

namespace seedbed {
namespace {

constexpr size_t kPackagesIdDigits = 16;

std::string ManifestFileName(const pb::Code& code) { return code.id() + ".files"; }
// The same files may lie on top of different commits.
std::string PatchFileName(const pb::Code& code) {
  return absl::StrCat(code.id(), "-", code.commit(), ".patch");
}
std::string PackagesFileName(const std::string& id) { return id + ".json"; }

}  // namespace

CodeArchive::CodeArchive(const std::string& run_dir) : dir_(CodeDir(run_dir)) {}

absl::Status CodeArchive::Add(const CodeState& state) const {
  if (const std::string name = ManifestFileName(state.code); !Has(name)) {
    RETURN_IF_ERROR(Store(name, SerializeManifest(state.files)));
  }
  if (!state.code.dirty() || Has(PatchFileName(state.code))) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string patch, ReadPatch(state));
  return Store(PatchFileName(state.code), patch);
}

absl::StatusOr<std::string> CodeArchive::AddPackages(const Json& packages) const {
  const std::string text = packages.Dump();
  std::string id = DigestOf(text).substr(0, kPackagesIdDigits);
  if (!Has(PackagesFileName(id))) RETURN_IF_ERROR(Store(PackagesFileName(id), text));
  return id;
}

absl::Status CodeArchive::CopyFrom(const CodeArchive& other, const pb::Code& code) const {
  for (const std::string& name : {ManifestFileName(code), PatchFileName(code)}) {
    if (const absl::StatusOr<std::string> bytes = other.Load(name); bytes.ok()) {
      RETURN_IF_ERROR(Store(name, *bytes));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Manifest> CodeArchive::LoadManifest(const pb::Code& code) const {
  ASSIGN_OR_RETURN(const std::string bytes, Load(ManifestFileName(code)));
  return ParseManifest(bytes);
}

absl::StatusOr<std::string> CodeArchive::LoadPatch(const pb::Code& code) const {
  if (!code.dirty()) return "";
  absl::StatusOr<std::string> patch = Load(PatchFileName(code));
  if (patch.ok()) return patch;
  return Invalid("what was uncommitted cannot be had: ", patch.status().message());
}

absl::StatusOr<Json> CodeArchive::LoadPackages(const std::string& id) const {
  ASSIGN_OR_RETURN(const std::string text, Load(PackagesFileName(id)));
  return Json::Parse(text);
}

bool CodeArchive::Has(const std::string& name) const { return Exists(JoinPath(dir_, name)); }

absl::Status CodeArchive::Store(const std::string& name, const std::string& bytes) const {
  // Not its parents: a run directory that has been deleted stays so.
  if (mkdir(dir_.c_str(), 0700) != 0 && errno != EEXIST) return ErrnoError("create", dir_);
  return WriteFileAtomically(JoinPath(dir_, name), bytes, {.mode = 0600});
}

absl::StatusOr<std::string> CodeArchive::Load(const std::string& name) const {
  // The name comes from a record, which anybody may have written.
  return ReadFile(JoinPath(dir_, BaseName(name)));
}

}  // namespace seedbed
