#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/json.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "metrics/read/formats/columns.h"
#include "metrics/read/formats/json_fields.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/row_scope.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

// `list_name` parts their keys from those of the document's other lists.
void AddObjects(const Json::Array& objects, Record::Repeat repeat, RecordSink& sink,
                absl::string_view list_name = {}) {
  std::vector<Field> fields;
  for (const Json& object : objects) {
    fields.clear();
    if (object.is_object()) AppendJsonFields(object, "", sink, fields);
    if (fields.empty()) continue;
    RowScope row;
    for (const auto& [name, value] : object.as_object()) row.Take(name, value.as_string());
    Record record = row.Applied({.fields = fields, .repeat = repeat});
    record.scope_only_parts = true;
    const std::string scope =
        absl::StrCat(list_name, list_name.empty() || record.scope.empty() ? "" : "/", record.scope);
    record.scope = scope;
    sink.Add(record);
  }
}

// Sacred saves a NumPy number as {"py/object": "numpy.float64", "value": 0.5}.
std::optional<double> ElementOf(const Json& element) {
  const Json& plain = element.Find("py/object") != nullptr ? element["value"] : element;
  return plain.is_number() ? plain.as_number() : ParseWrappedNumber(plain.as_string());
}

// A document that is an object: its numbers, and its lists with one element for each step.
class ObjectOfLists {
 public:
  explicit ObjectOfLists(RecordSink& sink) : sink_(sink) {}

  void Read(const Json& document) && {
    // Sacred's run.json describes the machine and the command, and has the result.
    const bool is_sacred = document["experiment"].is_object() && document["host"].is_object();
    const Json result = is_sacred ? Json(Json::Object{{"result", document["result"]}}) : Json();
    Take(is_sacred ? result : document, "");
    for (const auto& [key, records] : record_lists_) {
      AddObjects(*records, Record::Repeat::kSample, sink_,
                 record_lists_.size() > 1 ? key : absl::string_view());
    }
    AddColumns(columns_, sink_);
    if (numbers_.empty()) return;
    sink_.Add(
        {.fields = numbers_, .order = Record::Order::kPerKey, .repeat = Record::Repeat::kReplaces});
  }

 private:
  void Take(const Json& object, const std::string& prefix) {
    for (const auto& [name, value] : object.as_object()) {
      const std::string key = prefix + name;
      if (key.empty() || key.size() > kMaxJsonKeyBytes) continue;
      if (value["steps"].is_array() && value["values"].is_array()) {
        TakeList(key, value["values"].as_array());
        TakeList(key + "/steps", value["steps"].as_array());
      } else if (value.is_object()) {
        Take(value, key + "/");
      } else if (value.is_array()) {
        TakeList(key, value.as_array());
      } else {
        AppendJsonFields(value, key, sink_, numbers_);
      }
    }
  }

  void TakeList(const std::string& key, const Json::Array& list) {
    if (list.empty()) return;
    const auto is_pair = [](const Json& pair) {
      return pair.as_array().size() == 2 && pair.at(0).is_int();
    };
    // Pairs of whole numbers may be anything, such as a confusion matrix.
    const auto is_whole = [](const Json& pair) { return pair.at(1).is_int(); };
    if (list.front().is_object() && !ElementOf(list.front())) {
      record_lists_.emplace_back(key, &list);
    } else if (std::ranges::all_of(list, is_pair) && !std::ranges::all_of(list, is_whole)) {
      TakeColumn(key, list, [](const Json& pair) { return ElementOf(pair.at(1)); });
      TakeColumn(key + "/steps", list, [](const Json& pair) { return ElementOf(pair.at(0)); });
    } else {
      TakeColumn(key, list, ElementOf);
    }
  }

  template <typename Reader>
  void TakeColumn(const std::string& key, const Json::Array& list, const Reader& read) {
    Column column = {.name = key};
    for (const Json& element : list) column.values.push_back(read(element));
    if (std::ranges::count(column.values, std::optional<double>()) < std::ssize(list)) {
      columns_.push_back(std::move(column));
    }
  }

  RecordSink& sink_;
  std::vector<Field> numbers_;
  std::vector<Column> columns_;
  std::vector<std::pair<std::string, const Json::Array*>> record_lists_;
};

}  // namespace

absl::Status ParseJsonDocument(absl::string_view text, RecordSink& sink) {
  const std::string decoded = DecodeText(text);
  if (LooksLikeUtf16(decoded)) return Invalid("it is UTF-16; save it as UTF-8");
  ASSIGN_OR_RETURN(const Json document, Json::Parse(decoded));
  if (document.is_array()) {
    AddObjects(document.as_array(), Record::Repeat::kSample, sink);
  } else if (document["log_history"].is_array()) {
    // The Trainer evaluates again at its last step, once it has loaded the best model.
    AddObjects(document["log_history"].as_array(), Record::Repeat::kReplaces, sink);
  } else {
    ObjectOfLists(sink).Read(document);
  }
  return absl::OkStatus();
}

}  // namespace seedbed::metrics
