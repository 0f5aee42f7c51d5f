#include "cli/terminal/style.h"

#include <unistd.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/environment.h"

namespace seedbed::follow {
namespace {

bool LocaleIsUtf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = absl::AsciiStrToLower(GetEnv(name).value_or(""));
    if (!locale.empty()) return absl::StrContains(locale, ".utf");
  }
  return false;
}

}  // namespace

Style Style::Of(int fd) {
  const bool terminal = isatty(fd) == 1 && GetEnv("TERM").value_or("dumb") != "dumb";
  return {.terminal = terminal,
          .color = terminal && GetEnv("NO_COLOR").value_or("").empty(),
          .unicode = terminal && LocaleIsUtf8()};
}

std::string Style::Paint(absl::string_view text, Ink ink) const {
  if (!color || ink == Ink::kPlain || text.empty()) return std::string(text);
  return absl::StrCat("\x1b[", static_cast<int>(ink), "m", text, "\x1b[0m");
}

Row Heading(Row titles, const Style& style) {
  for (std::string& title : titles) title = style.Paint(title, Ink::kDim);
  return titles;
}

}  // namespace seedbed::follow
