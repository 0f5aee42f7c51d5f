#include "coordinator/compose/group_choices.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/compose/errors.h"

namespace seedbed::compose {

void GroupChoices::OverrideFromCommandLine(const std::string& key, const Value& choice) {
  overrides_[key] = {.choice = choice, .from_command_line = true};
}

void GroupChoices::OverrideFromFile(const std::string& key, const Value& choice) {
  overrides_.try_emplace(key, Wish{.choice = choice});
}

void GroupChoices::RequestDeletion(const std::string& key, const Value& option) {
  deletions_[key] = {.choice = option, .from_command_line = true};
}

const Value* GroupChoices::UseOverride(const std::string& key) {
  const auto found = overrides_.find(key);
  if (found == overrides_.end()) return nullptr;
  found->second.used = true;
  return &found->second.choice;
}

bool GroupChoices::UseDeletion(const std::string& key, const Value& option) {
  const auto found = deletions_.find(key);
  if (found == deletions_.end()) return false;
  Wish& wish = found->second;
  if (!wish.choice.is_null() && wish.choice != option) return false;
  wish.used = true;
  return true;
}

absl::Status GroupChoices::Record(const std::string& key, const Value& option) {
  const Value* earlier = taken_.Find(key);
  if (earlier == nullptr) {
    taken_.Set(key, option);
  } else if (*earlier != option) {
    const bool in_file = earlier->origin().line > 0;
    return Invalid("'", key, "' is both ", option.Repr(), " here and ", earlier->Repr(), " at ",
                   earlier->origin().ToString(), "; to replace an option, write ",
                   in_file ? absl::StrCat("'override ", key, ": ", earlier->Str(), "'")
                           : "it without the '+'");
  }
  return absl::OkStatus();
}

std::string GroupChoices::SuggestKey(const std::string& key) const {
  const auto group_of = [](const std::string& text) { return text.substr(0, text.find('@')); };
  std::vector<std::string> all;
  std::vector<std::string> same_group;
  for (const Value::Entry& entry : taken_.entries()) {
    const std::string& other = entry.key.as_string();
    if (other == key) return "; an 'override' must come after the item that it overrides";
    all.push_back(other);
    if (group_of(other) == group_of(key)) same_group.push_back(other);
  }
  return same_group.empty()
             ? DidYouMean(key, all)
             : absl::StrCat("; did you mean ", ListSome(same_group, kNamesShown), "?");
}

absl::Status GroupChoices::CheckAllUsed() const {
  for (const auto& [key, wish] : overrides_) {
    if (wish.used) continue;
    return Locate(
        Invalid("no item of the defaults list matches '", key, "'",
                wish.from_command_line ? " (put '+' before it to add one)" : "", SuggestKey(key)),
        wish.choice.origin());
  }
  for (const auto& [key, wish] : deletions_) {
    if (wish.used) continue;
    const Value* option = taken_.Find(key);
    return Locate(
        option != nullptr
            ? Invalid("cannot delete '", key, "': its option is ", option->Repr())
            : Invalid("no item of the defaults list matches '", key, "'", SuggestKey(key)),
        wish.choice.origin());
  }
  return absl::OkStatus();
}

}  // namespace seedbed::compose
