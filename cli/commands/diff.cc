// `seedbed diff`: what two runs were given that differs.
#include <string>
#include <vector>

#include "cli/experiments/provenance.h"
#include "cli/flags/pool_flags.h"
#include "cli/flags/subcommand.h"

namespace seedbed {
namespace {

// clang-format off
FlagTable DiffFlags(QueryOptions* options) {
  return FlagTable{
      {"json", as::kSwitch, "", "print the differences as JSON", &options->json},
  } + ConnectionFlags(&options->client);
}
// clang-format on

Json DifferenceJson(const Difference& difference) {
  return Json::Object{{"topic", difference.topic},
                      {"name", difference.name},
                      {"a", difference.a ? Json(*difference.a) : Json()},
                      {"b", difference.b ? Json(*difference.b) : Json()}};
}

absl::StatusOr<int> DiffMain(const QueryOptions& given, const Args& args) {
  const Words words = args.operands();
  if (words.size() != 2) return Invalid("name two runs: each by its id, its directory, or `last`");
  ASSIGN_OR_RETURN(const SavedRun a, LoadNamedRun(given.client, words[0]));
  ASSIGN_OR_RETURN(const SavedRun b, LoadNamedRun(given.client, words[1]));
  Json list = Json::Array();
  std::string text;
  for (const Difference& difference : CompareRuns(a, b)) {
    list.Append(DifferenceJson(difference));
    absl::StrAppend(&text, DescribeDifference(difference), "\n");
  }
  if (text.empty()) text = "Nothing that was recorded differs.\n";
  const Json json = Json::Object{{"a", a.record.id()}, {"b", b.record.id()}, {"differences", list}};
  PrintResult(given.json ? JsonText(json) : text);
  return 0;
}

}  // namespace

Subcommand DiffCommand() {
  return {.name = "diff",
          .summary = "show how two runs differ in config, command, code and packages",
          .usage = {"RUN RUN"},
          .description = R"(Prints a line for each difference, with the first run's value first.

  seedbed diff runs/monday runs/tuesday
)",
          .handler = Handle(DiffFlags, DiffMain)};
}

}  // namespace seedbed
