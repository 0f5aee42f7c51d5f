#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kMaxDocumentKeyBytes = 512;

std::optional<double> NumberIn(const Json& value) {
  return value.is_number() ? value.as_number() : ParseNumber(value.as_string());
}

// An object's numbers and lists, with nested keys joined by `/`.
struct FlatObject {
  struct List {
    std::string key;
    const Json::Array* elements = nullptr;
  };

  void Take(const Json& object, const std::string& prefix, RecordSink& sink) {
    for (const auto& [name, value] : object.as_object()) {
      const std::string key = prefix + name;
      if (key.empty() || key.size() > kMaxDocumentKeyBytes) continue;
      if (value.is_object()) {
        Take(value, key + "/", sink);
      } else if (value.is_array()) {
        lists.push_back({.key = key, .elements = &value.as_array()});
      } else if (const std::optional<double> number = NumberIn(value)) {
        numbers.push_back({.key_id = sink.Intern(key).id, .value = *number});
      }
    }
  }

  std::vector<Field> numbers;
  std::vector<List> lists;
};

void AddObjects(const Json::Array& objects, RecordSink& sink) {
  for (const Json& object : objects) {
    FlatObject flat;
    flat.Take(object, "", sink);
    if (!flat.numbers.empty()) sink.Add({.fields = flat.numbers});
  }
}

// The lists' first numbers make one record, their second numbers the next.
void AddColumns(std::vector<FlatObject::List> lists, RecordSink& sink) {
  std::vector<Field> fields;
  for (size_t row = 0;; ++row) {
    std::erase_if(lists,
                  [&](const FlatObject::List& list) { return row >= list.elements->size(); });
    if (lists.empty()) return;
    fields.clear();
    for (const FlatObject::List& list : lists) {
      const Json& cell = (*list.elements)[row];
      if (cell.is_number())
        fields.push_back({.key_id = sink.Intern(list.key).id, .value = cell.as_number()});
    }
    if (!fields.empty()) sink.Add({.fields = fields, .order = Record::Order::kPerKey});
  }
}

}  // namespace

absl::Status ParseJsonDocument(absl::string_view text, RecordSink& sink) {
  ASSIGN_OR_RETURN(const Json document, Json::Parse(DecodeText(text)));
  if (const Json& records = document.is_array() ? document : document["log_history"];
      records.is_array()) {
    AddObjects(records.as_array(), sink);
    return absl::OkStatus();
  }
  FlatObject flat;
  flat.Take(document, "", sink);
  for (const FlatObject::List& list : flat.lists) AddObjects(*list.elements, sink);
  AddColumns(flat.lists, sink);
  if (!flat.numbers.empty()) sink.Add({.fields = flat.numbers, .order = Record::Order::kPerKey});
  return absl::OkStatus();
}

}  // namespace seedbed::metrics
