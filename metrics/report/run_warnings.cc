#include "metrics/report/run_warnings.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "common/os/files.h"
#include "common/run/warnings.h"
#include "common/rundir/layout.h"

namespace seedbed::metrics {

std::vector<std::string> WarningsOfRuns(const std::vector<pb::Run>& runs,
                                        const std::vector<std::string>& labels) {
  if (runs.size() == 1) return {runs[0].warnings().begin(), runs[0].warnings().end()};
  std::vector<std::string> warnings;
  RunWarnings together;
  std::vector<std::pair<size_t, const pb::Task*>> seeds;
  for (size_t at = 0; at < runs.size(); ++at) {
    for (const std::string& text : runs[at].warnings()) {
      warnings.push_back(absl::StrCat(labels[at], ": ", text));
    }
    for (const pb::Task& task : runs[at].tasks()) {
      together.Add(static_cast<int>(seeds.size()), task.attempts());
      seeds.emplace_back(at, &task);
    }
  }
  const auto label = [&](int id) {
    return JoinPath(labels[seeds[id].first], TaskLabel(*seeds[id].second));
  };
  for (std::string& text : together.DescribeDifferences(label)) warnings.push_back(std::move(text));
  return warnings;
}

}  // namespace seedbed::metrics
