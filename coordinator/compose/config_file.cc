#include "coordinator/compose/config_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/yaml_reader.h"

namespace seedbed::compose {
namespace {

// The header is the `# @key value` lines at the very top. As in Hydra, any other
// comment ends it, and a BOM hides it.
absl::StatusOr<std::optional<std::string>> ReadPackageHeader(absl::string_view bytes) {
  constexpr size_t kHeaderBytes = 512;
  std::optional<std::string> package;
  for (absl::string_view line :
       absl::StrSplit(bytes.substr(0, kHeaderBytes), absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty()) continue;
    if (!absl::ConsumePrefix(&line, "#")) break;
    line = absl::StripLeadingAsciiWhitespace(line);
    if (!absl::StartsWith(line, "@")) break;
    const std::vector<absl::string_view> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.size() != 2)
      return Invalid("expected a header such as '# @package NAME', not ", Excerpt(line));
    if (words[0] == "@package")
      package = absl::StrCat("_global_.", absl::StripLeadingAsciiWhitespace(words[1]));
  }
  return package;
}

absl::StatusOr<Default> ReadDefault(const Value& item) {
  Default entry{.is_group = item.is_map(), .origin = item.origin()};
  if (entry.is_group && item.entries().size() != 1) {
    return Invalid("an item of a defaults list has one key; start each with its own '- '");
  }
  const Value& head = entry.is_group ? item.entries()[0].key : item;
  if (!head.is_string() || IsMissing(head)) {
    return Invalid("a defaults list holds names of configs and groups, not ", head.Repr());
  }
  const size_t at = head.as_string().find('@');
  entry.path = head.as_string().substr(0, at);
  if (at != std::string::npos) {
    const std::string package = head.as_string().substr(at + 1);
    entry.package = package.substr(0, package.find(':'));
  }
  if (entry.is_self() && entry.package) return Invalid("_self_ cannot have a package");
  if (!entry.is_group) return entry;

  const std::vector<std::string> words = absl::StrSplit(entry.path, ' ');
  entry.path = words.back();
  for (size_t i = 0; i + 1 < words.size() && (words[i] == "optional" || words[i] == "override");
       ++i) {
    (words[i] == "optional" ? entry.is_optional : entry.is_override) = true;
  }
  if (entry.path.empty() || entry.path == "/") return Invalid("the group has no name");
  entry.choice = item.entries()[0].value;
  if (!entry.choice.is_null() && !NamesOptions(entry.choice)) {
    return Invalid("the option for '", entry.path, "' must be a name or a list of names, not ",
                   Excerpt(entry.choice.Repr()),
                   "; quote a name that looks like a number or a bool");
  }
  return entry;
}

}  // namespace

bool NamesOptions(const Value& choice) {
  return choice.is_string() ||
         (choice.is_list() && std::ranges::all_of(choice.items(), &Value::is_string));
}

absl::StatusOr<ConfigFile> ParseConfigFile(absl::string_view bytes, absl::string_view name) {
  ConfigFile file;
  ASSIGN_OR_RETURN(file.content, ParseOmegaConf(bytes, name));
  absl::StatusOr<std::optional<std::string>> package = ReadPackageHeader(bytes);
  if (!package.ok()) return Locate(package.status(), {file.content.origin().source, 1});
  file.package = *std::move(package);

  const Value* list = file.content.Find("defaults");
  if (list == nullptr) return file;
  if (list->is_list()) {
    for (const Value& item : list->items()) {
      absl::StatusOr<Default> entry = ReadDefault(item);
      if (!entry.ok()) return Locate(entry.status(), item.origin());
      file.defaults.push_back(*std::move(entry));
    }
  } else if (!IsMissing(*list)) {
    return Locate(Invalid("must be a list, not ", list->KindName()), list->origin(), "defaults");
  }
  file.content.Erase(Value::String("defaults"));
  return file;
}

}  // namespace seedbed::compose
