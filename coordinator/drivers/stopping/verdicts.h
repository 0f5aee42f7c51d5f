// Findings, in the words of the run record.
#pragma once

#include <optional>
#include <string>

#include "coordinator/drivers/stopping/score_reader.h"
#include "metrics/stats/sequential_analysis.h"

namespace seedbed::sequential {

// `baseline` is the analysis's. The explanation names the seeds that were left out.
pb::Verdict ToVerdict(const Finding& finding, const pb::RunSpec& spec, std::optional<int> baseline,
                      const Readings& readings);

// Why the run must stop without an answer, if no finding has any values to rest on.
std::optional<std::string> ReasonToGiveUp(const Decision& decision, const pb::RunSpec& spec,
                                          const Readings& readings);

}  // namespace seedbed::sequential
