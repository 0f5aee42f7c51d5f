#include "common/base/proto_json.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "common/base/status.h"
#include "common/base/units.h"

namespace seedbed {
namespace {

using google::protobuf::Message;
using google::protobuf::Reflection;
using Field = google::protobuf::FieldDescriptor;

bool IsTime(const Field& field) { return absl::EndsWith(field.name(), "_at_ms"); }

std::string KeyOf(const Field& field) {
  return std::string(field.name().substr(0, field.name().size() - (IsTime(field) ? 3 : 0)));
}

// Element `at` of a repeated field, or a single field's value where `at` is negative.
Json ValueToJson(const Message& m, const Field* field, int at) {
  const Reflection& r = *m.GetReflection();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return at < 0 ? r.GetInt32(m, field) : r.GetRepeatedInt32(m, field, at);
    case Field::CPPTYPE_INT64: {
      const int64_t value = at < 0 ? r.GetInt64(m, field) : r.GetRepeatedInt64(m, field, at);
      if (!IsTime(*field)) return value;
      return value == 0 ? Json() : FormatTimeMs(value);
    }
    case Field::CPPTYPE_DOUBLE:
      return at < 0 ? r.GetDouble(m, field) : r.GetRepeatedDouble(m, field, at);
    case Field::CPPTYPE_BOOL:
      return at < 0 ? r.GetBool(m, field) : r.GetRepeatedBool(m, field, at);
    case Field::CPPTYPE_ENUM: {
      std::string word =
          EnumWord(field->enum_type(),
                   at < 0 ? r.GetEnumValue(m, field) : r.GetRepeatedEnumValue(m, field, at));
      return word == "unspecified" ? Json() : std::move(word);
    }
    case Field::CPPTYPE_STRING:
      return at < 0 ? r.GetString(m, field) : r.GetRepeatedString(m, field, at);
    case Field::CPPTYPE_MESSAGE:
      return ToJson(at < 0 ? r.GetMessage(m, field) : r.GetRepeatedMessage(m, field, at));
    default:
      return {};  // seedbed.v1 has no unsigned or float fields.
  }
}

Json FieldToJson(const Message& message, const Field* field) {
  if (!field->is_repeated()) return ValueToJson(message, field, -1);
  Json::Array elements(message.GetReflection()->FieldSize(message, field));
  for (int at = 0; at < std::ssize(elements); ++at) elements[at] = ValueToJson(message, field, at);
  if (!field->is_map()) return elements;
  Json::Object members;
  for (const Json& entry : elements) members.emplace_back(entry["key"].as_string(), entry["value"]);
  std::sort(members.begin(), members.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  return members;
}

// Sets a single field, or adds to a repeated one.
absl::Status ValueFromJson(const Json& json, const Field* field, Message* m) {
  const Reflection& r = *m->GetReflection();
  const auto put = [&](bool well_typed, auto set, auto add, const auto& value) {
    if (!well_typed) return Invalid(KeyOf(*field), " cannot be ", json.Dump());
    (r.*(field->is_repeated() ? add : set))(m, field, value);
    return absl::OkStatus();
  };
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return put(json.is_int(), &Reflection::SetInt32, &Reflection::AddInt32,
                 static_cast<int32_t>(json.as_int()));
    case Field::CPPTYPE_INT64: {
      absl::Time time;
      const bool is_time =
          IsTime(*field) && absl::ParseTime(absl::RFC3339_full, json.as_string(), &time, nullptr);
      return put(is_time || json.is_int(), &Reflection::SetInt64, &Reflection::AddInt64,
                 is_time ? absl::ToUnixMillis(time) : json.as_int());
    }
    case Field::CPPTYPE_DOUBLE:
      return put(json.is_number(), &Reflection::SetDouble, &Reflection::AddDouble,
                 json.as_number());
    case Field::CPPTYPE_BOOL:
      return put(json.is_bool(), &Reflection::SetBool, &Reflection::AddBool, json.as_bool());
    case Field::CPPTYPE_ENUM: {
      // seedbed.v1's enums count from 0 without gaps.
      const int count = field->enum_type()->value_count();
      int number = 0;
      while (number < count && EnumWord(field->enum_type(), number) != json.as_string()) ++number;
      return put(number < count, &Reflection::SetEnumValue, &Reflection::AddEnumValue, number);
    }
    case Field::CPPTYPE_STRING: {
      using Setter = void (Reflection::*)(Message*, const Field*, std::string) const;
      return put(json.is_string(), Setter{&Reflection::SetString}, Setter{&Reflection::AddString},
                 json.as_string());
    }
    default:
      return FromJson(json,
                      field->is_repeated() ? r.AddMessage(m, field) : r.MutableMessage(m, field));
  }
}

}  // namespace

Json ToJson(const Message& message) {
  const auto& type = *message.GetDescriptor();
  Json::Object members;
  members.reserve(type.field_count());
  for (int at = 0; at < type.field_count(); ++at) {
    const Field* field = type.field(at);
    if (field->has_presence() && !message.GetReflection()->HasField(message, field)) continue;
    members.emplace_back(KeyOf(*field), FieldToJson(message, field));
  }
  return members;
}

absl::Status FromJson(const Json& json, Message* message) {
  const auto& type = *message->GetDescriptor();
  if (!json.is_object()) return Invalid("a ", type.name(), " must be an object");
  for (int at = 0; at < type.field_count(); ++at) {
    const Field* field = type.field(at);
    const Json& value = json[KeyOf(*field)];
    if (value.is_null()) continue;
    if (!field->is_repeated()) {
      RETURN_IF_ERROR(ValueFromJson(value, field, message));
    } else if (field->is_map() && value.is_object()) {
      for (const auto& [key, member] : value.as_object()) {
        const Json entry = Json::Object{{"key", key}, {"value", member}};
        RETURN_IF_ERROR(ValueFromJson(entry, field, message));
      }
    } else if (value.is_array()) {
      for (const Json& element : value.as_array()) {
        RETURN_IF_ERROR(ValueFromJson(element, field, message));
      }
    } else {
      return Invalid(KeyOf(*field), " cannot be ", value.Dump());
    }
  }
  return absl::OkStatus();
}

std::string EnumWord(const google::protobuf::EnumDescriptor* type, int number) {
  const auto* value = type->FindValueByNumber(number);
  if (value == nullptr) return "unspecified";
  // The prefix is the type's name with `_` after each word.
  const auto words = std::count_if(type->name().begin(), type->name().end(), absl::ascii_isupper);
  return absl::AsciiStrToLower(value->name().substr(type->name().size() + words));
}

}  // namespace seedbed
