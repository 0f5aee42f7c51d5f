// What users and their scripts could name in the last release is still there. Each test asks both
// programs the same, so nothing here lists what a release has.

#include <functional>
#include <regex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/os/files.h"
#include "tests/released/released.h"
#include "yaml-cpp/yaml.h"

namespace seedbed {
namespace {

using ::testing::IsSupersetOf;

// The pattern's first group, from each line that starts with a match.
std::vector<std::string> LineStarts(const std::string& text, const std::string& pattern) {
  const std::regex regex(pattern);
  std::vector<std::string> found;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
    std::smatch match;
    if (std::regex_search(line, match, regex, std::regex_constants::match_continuous)) {
      found.push_back(match[1]);
    }
  }
  return found;
}

// Adds the path of every field, and the type of each that is not null.
void AddFields(const std::string& path, const Json& json, Facts* facts) {
  facts->insert(path);
  for (const auto& [key, member] : json.as_object()) {
    AddFields(absl::StrCat(path, ".", key), member, facts);
  }
  for (const Json& element : json.as_array()) AddFields(path + "[]", element, facts);
  if (json.is_bool()) facts->insert(path + ": boolean");
  if (json.is_number()) facts->insert(path + ": number");
  if (json.is_string()) facts->insert(path + ": string");
}

class Interface : public Released {
 protected:
  // Runs `survey` with each program, the second time in an emptied home and without run/. The
  // release's facts must include `examples`, which shows that the survey sees them.
  void ExpectKeptIn(const std::function<void(Facts*)>& survey, const Facts& examples) {
    Facts then, now;
    survey(&then);
    EXPECT_THAT(then, IsSupersetOf(examples));
    workers_.clear();
    Kill(coordinator_);
    for (const std::string& folder : {Home(""), box_.Path("run")}) ASSERT_OK(RemoveTree(folder));
    UseCurrent();
    survey(&now);
    ExpectKept(now, then);
  }

  // Prints the status, the type and the body. An event stream has no end, and so no body here.
  ProcessResult Fetch(const std::string& method, const std::string& route) {
    constexpr char kScript[] = R"(
import http.client, sys
method, url, route, token = sys.argv[1:]
server = http.client.HTTPConnection(url.split("/")[2])
server.request(method, route, "{}" if method == "POST" else None,
               {"Authorization": "Bearer " + token.strip()})
reply = server.getresponse()
kind = reply.headers.get_content_type()
print(reply.status, kind, end="", file=sys.stderr)
sys.stdout.buffer.write(b"" if kind == "text/event-stream" else reply.read())
)";
    const Json access = ParseJson(ReadFile(Home("access.json")).value());
    return box_.Run({"python3", "-c", kScript, method, access["http_url"].as_string(), route,
                     ReadFile(Home("read.token")).value()});
  }
};

TEST_F(Interface, CommandsAndFlagsRemain) {
  const auto survey = [&](Facts* facts) {
    for (const std::string& command : LineStarts(Seedbed({"--help"}).out, "  ([a-z-]+)  ")) {
      facts->insert(command);
      const std::string help = Seedbed({command, "--help"}).out;
      // As in "  --num-gpus, -ng N   what it means".
      for (const std::string& row : LineStarts(help.substr(help.rfind("\nFlags:\n")),
                                               R"(  (--[^ ,]+(, -[^ ,]+)*( \S+)?))")) {
        const std::vector<std::string> words =
            absl::StrSplit(row, absl::ByAnyChar(", "), absl::SkipEmpty());
        const std::string value = words.back()[0] == '-'                ? ""
                                  : absl::EndsWith(words.back(), "...") ? " VALUE..."
                                                                        : " VALUE";
        for (const std::string& word : words) {
          if (word[0] == '-') facts->insert(absl::StrCat(command, " ", word, value));
        }
      }
    }
  };
  ExpectKeptIn(survey, {"doctor", "run --seeds VALUE", "run -ng VALUE", "status --json"});
}

TEST_F(Interface, TheKeysOfSweepFilesRemain) {
  const auto survey = [&](Facts* facts) {
    const Json schema = Ask({"run", "--schema"});
    for (const auto& [key, rule] : schema["properties"].as_object()) facts->insert(key);
  };
  ExpectKeptIn(survey, {"seeds", "variants"});
}

TEST_F(Interface, ARunKeepsItsExitStatusVariablesFilesAndJsonFields) {
  const auto survey = [&](Facts* facts) {
    AddFields("run --dry-run", Ask(SweepArgs("run", {"--dry-run", "--json"})), facts);
    const ProcessResult run = Seedbed(SweepArgs("run", {"--json"}));
    facts->insert(absl::StrCat("run exits with ", run.exit_code));
    AddFields("run", ParseJson(run.out), facts);
    AddFields("status", Ask({"status", "run", "--json"}), facts);
    AddFields("report", Ask({"report", "run", "--json"}), facts);
    const ProcessResult files = box_.Run({"find", "run", "-type", "f", "-not", "-path", "*/.*"});
    for (const std::string& file : LineStarts(files.out, "(.+)")) {
      facts->insert(file);
      if (absl::EndsWith(file, ".json")) AddFields(file, box_.ReadJson(file), facts);
    }
    for (const std::string& name :
         LineStarts(box_.Read("run/size-1/train_0/environment"), R"((\w+)=)")) {
      facts->insert("$" + name);
    }
  };
  ExpectKeptIn(survey, {"run exits with 1", "run.tasks[].attempts[].exit_code: number",
                        "run/size-1/metrics/summary.json", "run/plan.json", "$SEEDBED_SEED"});
}

TEST_F(Interface, AClusterKeepsItsRoutesMetricsAndJsonFields) {
  // The release's own list, for both programs.
  std::string openapi;
  const auto survey = [&](Facts* facts) {
    StartCoordinator({"--http", "127.0.0.1:0"});
    StartWorker("a", {"--cpus", "2", "--label", "rack=a"});
    ASSERT_THAT(Seedbed(SweepArgs("run")), ExitsWith(1));
    AddFields("status", Ask({"status", "--json"}), facts);
    AddFields("workers", Ask({"workers", "--json"}), facts);
    AddFields("access.json", ParseJson(ReadFile(Home("access.json")).value()), facts);

    if (openapi.empty()) openapi = Fetch("GET", "/api/v1/openapi.yaml").out;
    const YAML::Node document = YAML::Load(openapi);
    for (const auto& path : document["paths"]) {
      const auto route = path.first.as<std::string>();
      const ProcessResult reply =
          Fetch(path.second["post"] ? "POST" : "GET",
                absl::StrReplaceAll(route, {{"{run}", "last"}, {"{task}", "2"}}));
      ASSERT_THAT(reply, ExitsWith(0)) << route;
      facts->insert(absl::StrCat(route, " answers ", reply.err));
      if (absl::EndsWith(reply.err, "/json")) AddFields(route, ParseJson(reply.out), facts);
      for (const std::string& metric : LineStarts(reply.out, "# TYPE (.*)")) facts->insert(metric);
    }
  };
  ExpectKeptIn(survey,
               {"workers.workers[].machine.labels.rack: string", "/metrics answers 200 text/plain",
                "/api/v1/runs/{run}/tasks/{task} answers 200 application/json",
                "/api/v1/runs/{run}.counts.failed: number"});
}

}  // namespace
}  // namespace seedbed
