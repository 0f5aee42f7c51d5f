#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// The account of which option each config group takes, and who asked for it. A
// key is `group`, or `group@package` where that is not the group's own package.
class GroupChoices {
 public:
  // The command line's last choice wins. A defaults list's `override` counts
  // only if nothing has overridden that key yet.
  void OverrideFromCommandLine(const std::string& key, const Value& choice);
  void OverrideFromFile(const std::string& key, const Value& choice);
  // A null `option` deletes whichever the key has.
  void RequestDeletion(const std::string& key, const Value& option);

  // The choice that overrides this key's, or null; and whether this option is to
  // be left out. Asking counts as using the request.
  const Value* UseOverride(const std::string& key);
  bool UseDeletion(const std::string& key, const Value& option);

  // Fails if the key has taken another option already.
  absl::Status Record(const std::string& key, const Value& option);
  const Value& taken() const { return taken_; }

  // Fails on a request that matched nothing, at the origin of its value.
  absl::Status CheckAllUsed() const;

 private:
  struct Wish {
    Value choice;
    bool from_command_line = false;
    bool used = false;
  };

  std::string SuggestKey(const std::string& key) const;

  std::map<std::string, Wish> overrides_;
  std::map<std::string, Wish> deletions_;
  Value taken_ = Value::Map();
};

}  // namespace seedbed::compose
