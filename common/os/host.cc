#include "common/os/host.h"

#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

// logind's settings. Its main file shows, commented out, the defaults that it was built with.
std::map<std::string, std::string> LogindSettings(const std::string& root) {
  std::map<std::string, std::string> settings = {{"RemoveIPC", "yes"},
                                                 {"KillUserProcesses", "yes"}};
  const auto read = [&](const std::string& text, const char* line_start) {
    for (absl::string_view line : absl::StrSplit(text, '\n')) {
      if (!absl::ConsumePrefix(&line, line_start)) continue;
      const std::pair<absl::string_view, absl::string_view> setting = absl::StrSplit(line, '=');
      settings[std::string(absl::StripAsciiWhitespace(setting.first))] =
          std::string(absl::StripAsciiWhitespace(setting.second));
    }
  };
  std::string main;
  std::map<std::string, std::string> drop_ins;
  for (const char* dir : {"usr/lib/systemd", "run/systemd", "etc/systemd"}) {
    main = ReadFile(JoinPath(root, dir, "logind.conf")).value_or(main);
    read(main, "#");
    const std::string folder = JoinPath(root, dir, "logind.conf.d");
    for (const std::string& name : ListDirectory(folder).value_or(std::vector<std::string>())) {
      if (absl::EndsWith(name, ".conf")) drop_ins[name] = JoinPath(folder, name);
    }
  }
  read(main, "");
  for (const auto& [name, path] : drop_ins) read(ReadFile(path).value_or(""), "");
  return settings;
}

}  // namespace

absl::Status CheckKernel() {
  // The newest call that seedbed cannot do without. Open file description locks came before it.
  if (char byte = 0; getrandom(&byte, 1, GRND_NONBLOCK) == 1 || errno == EAGAIN) {
    return absl::OkStatus();
  }
  return Invalid("this system does not allow getrandom; seedbed needs Linux 3.17 or later");
}

std::string WhyLocksAreLocal(const std::string& real_path, const std::string& root) {
  const std::string mounts = ReadFile(JoinPath(root, "proc/self/mounts")).value_or("");
  std::string type;
  std::set<std::string> options;
  for (const absl::string_view line : absl::StrSplit(mounts, '\n')) {
    // The device, the place, the type and the options. A later mount hides an earlier one.
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 4) continue;
    const std::string place = absl::StrReplaceAll(fields[1], {{"\\040", " "}});
    if (place != "/" && !absl::StartsWith(real_path + "/", place + "/")) continue;
    type = fields[2];
    options = absl::StrSplit(fields[3], ',');
  }
  if (type == "beegfs") return "BeeGFS, unless its clients have tuneUseGlobalFileLocks";
  if (type == "lustre" && options.contains("localflock")) return "Lustre mounted with localflock";
  if (type != "nfs" && type != "nfs4") return "";
  // local_lock=flock leaves alone the kind of lock that seedbed takes.
  for (const char* option : {"nolock", "local_lock=all", "local_lock=posix"}) {
    if (options.contains(option)) return absl::StrCat("NFS mounted with ", option);
  }
  return "";
}

LogoutHarm HarmOfLogout(const std::string& user, uid_t uid, const std::string& root) {
  constexpr uid_t kFirstOrdinaryUid = 1000;
  if (!IsDirectory(JoinPath(root, "run/systemd/seats"))) return {};
  std::map<std::string, std::string> settings = LogindSettings(root);
  const auto is_on = [&](const char* name) {
    bool on = false;
    return settings[name] == "on" || (absl::SimpleAtob(settings[name], &on) && on);
  };
  const auto lists_user = [&](const char* name) {
    const std::set<std::string> users = absl::StrSplit(settings[name], ' ', absl::SkipEmpty());
    return users.contains(user);
  };
  const bool lingers = !user.empty() && Exists(JoinPath(root, "var/lib/systemd/linger", user));
  const bool kills =
      settings["KillOnlyUsers"].empty() ? is_on("KillUserProcesses") : lists_user("KillOnlyUsers");
  return {.removes_shared_memory = is_on("RemoveIPC") && uid >= kFirstOrdinaryUid && !lingers,
          .kills_processes = kills && uid != 0 && !lists_user("KillExcludeUsers")};
}

}  // namespace seedbed
