#include "coordinator/compose/errors.h"

#include <algorithm>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "common/base/text.h"
#include "common/base/unicode.h"
#include "coordinator/compose/compose.h"
#include "coordinator/compose/python_text.h"

namespace seedbed::compose {
namespace {

// Names of a status's payloads.
constexpr absl::string_view kCausePayload = "seedbed/compose/cause";
constexpr absl::string_view kNeedsPythonPayload = "seedbed/compose/needs-python";
constexpr absl::string_view kWithheldPayload = "seedbed/compose/withheld";

}  // namespace

bool IsOnlyKnownToPython(const absl::Status& status) { return absl::IsUnimplemented(status); }

absl::Status Withheld(absl::string_view variable) {
  absl::Status status = OnlyPythonKnows("environment variable '", variable,
                                        "' may hold a secret, which is never saved");
  status.SetPayload(kWithheldPayload, absl::Cord("1"));
  return status;
}

bool IsWithheld(const absl::Status& status) {
  return status.GetPayload(kWithheldPayload).has_value();
}

absl::Status MayExistInPython(const absl::Status& status) {
  absl::Status marked = status;
  marked.SetPayload(kNeedsPythonPayload, absl::Cord("1"));
  return marked;
}

bool NeedsPython(const absl::Status& status) {
  return status.GetPayload(kNeedsPythonPayload).has_value();
}

absl::Status Locate(const absl::Status& status, const Origin& origin, absl::string_view key) {
  if (status.ok() || status.GetPayload(kCausePayload).has_value()) return status;
  std::string place = origin.source == nullptr ? "" : origin.ToString() + ": ";
  if (!key.empty()) absl::StrAppend(&place, "key ", Excerpt(key), ": ");
  absl::Status located(status.code(), absl::StrCat(place, status.message()));
  located.SetPayload(kCausePayload, absl::Cord(status.message()));
  status.ForEachPayload([&](absl::string_view name, const absl::Cord& payload) {
    located.SetPayload(name, payload);
  });
  return located;
}

std::string CauseOf(const absl::Status& status) {
  return std::string(status.GetPayload(kCausePayload).value_or(absl::Cord(status.message())));
}

std::string Excerpt(absl::string_view text) {
  constexpr size_t kLongest = 160;
  size_t length = 0;
  while (length < std::min(text.size(), kLongest))
    length += FirstCharacter(text.substr(length)).bytes.size();
  return StringRepr(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

std::string DescribeAbsentKey(const Value& container, absl::string_view path,
                              absl::string_view key) {
  const std::string subject = path.empty() ? "the config" : Excerpt(path);
  if (container.is_list()) {
    return absl::StrCat(subject, " is a list of ", container.items().size(),
                        ", numbered from 0, and has no item ", Excerpt(key));
  }
  std::string hint;
  std::vector<std::string> keys;
  for (const Value::Entry& entry : container.entries()) {
    if (entry.key.is_string()) {
      keys.push_back(entry.key.as_string());
    } else if (entry.key.Str() == key) {
      hint = absl::StrCat("; the key written so is ", entry.key.KindName(),
                          ", which no path can name");
    }
  }
  if (hint.empty()) hint = DidYouMean(key, keys);
  return absl::StrCat(subject, " has no key ", Excerpt(key), hint);
}

}  // namespace seedbed::compose
