#include "metrics/read/formats/json_fields.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {

void AppendJsonFields(const Json& value, const std::string& key, RecordSink& sink,
                      std::vector<Field>& fields) {
  if (key.size() > kMaxJsonKeyBytes) return;
  if (value.is_object()) {
    if (value["_type"].is_string() && !key.empty()) return;  // An image or a table of wandb's.
    for (const auto& [name, member] : value.as_object()) {
      AppendJsonFields(member, key.empty() ? name : absl::StrCat(key, "/", name), sink, fields);
    }
    return;
  }
  if (key.empty()) return;
  const Json::Array& list = value.as_array();
  if (list.size() <= kMaxListLength && std::ranges::all_of(list, &Json::is_number)) {
    for (size_t i = 0; i < list.size(); ++i) {
      fields.push_back({.key_id = sink.InternWithAlias(absl::StrCat(key, "/", i), key).id,
                        .value = list[i].as_number()});
    }
  }
  const std::optional<double> number =
      value.is_number() ? value.as_number() : ParseWrappedNumber(value.as_string());
  if (number) fields.push_back({.key_id = sink.Intern(key).id, .value = *number});
}

}  // namespace seedbed::metrics
