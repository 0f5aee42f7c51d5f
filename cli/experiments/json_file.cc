#include "cli/experiments/json_file.h"

#include <utility>

#include "absl/strings/match.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// For text that did not parse, since the parser names only what it expected.
std::string LikelyJsonMistake(std::string text) {
  constexpr std::pair<const char*, const char*> kMistakes[] = {
      {"```", "a Markdown fence"}, {"\u201c", "curly quotes"},   {"\u00a0", "no-break spaces"},
      {"\n//", "a comment"},       {"\n#", "a comment"},         {",}", "a trailing comma"},
      {",]", "a trailing comma"},  {",\n}", "a trailing comma"}, {",\n]", "a trailing comma"}};
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  text.insert(0, "\n");
  for (const auto& [sign, mistake] : kMistakes) {
    if (absl::StrContains(text, sign)) return absl::StrCat(" The file has ", mistake, ".");
  }
  return "";
}

}  // namespace

absl::StatusOr<Json> ReadJsonObject(const std::string& path) {
  constexpr size_t kMostBytes = size_t{64} << 20;
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMostBytes));
  const std::string text = DecodeText(bytes);
  absl::StatusOr<Json> json = Json::Parse(text);
  if (json.ok() && !json->is_object()) return Invalid(path, ": it must hold a JSON object");
  if (json.ok()) return json;
  return Invalid(path, ": ", json.status().message(), LikelyJsonMistake(text));
}

}  // namespace seedbed
