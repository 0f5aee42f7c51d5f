#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/base/json.h"
#include "common/code/code_state.h"

namespace seedbed {

// What a run directory keeps of the code and the packages that its attempts name. Each is stored
// once, and only its owner may read it. Workers may add to it at once. Any call may hang.
class CodeArchive {
 public:
  explicit CodeArchive(const std::string& run_dir);

  // An error may leave the manifest stored without the patch.
  absl::Status Add(const CodeState& state) const;
  // Returns `Attempt.packages`.
  absl::StatusOr<std::string> AddPackages(const Json& packages) const;
  // Takes what `other` has of that code.
  absl::Status CopyFrom(const CodeArchive& other, const pb::Code& code) const;

  absl::StatusOr<Manifest> LoadManifest(const pb::Code& code) const;
  // Empty unless the code is dirty.
  absl::StatusOr<std::string> LoadPatch(const pb::Code& code) const;
  // {"python": VERSION, "executable": PATH, "packages": {NAME: VERSION}}
  absl::StatusOr<Json> LoadPackages(const std::string& id) const;

 private:
  bool Has(const std::string& name) const;
  absl::Status Store(const std::string& name, const std::string& bytes) const;
  absl::StatusOr<std::string> Load(const std::string& name) const;

  std::string dir_;
};

}  // namespace seedbed
