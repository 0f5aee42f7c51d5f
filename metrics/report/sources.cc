#include "metrics/report/sources.h"

#include <map>
#include <utility>

#include "metrics/report/seed_summary.h"

namespace seedbed::metrics {

std::vector<KeySource> SourcesOf(const std::vector<std::vector<SeedSummary>>& variants,
                                 const std::vector<std::string>& keys) {
  std::vector<KeySource> sources;
  for (const std::string& key : keys) {
    std::map<std::pair<std::string, std::string>, KeySource> by_origin;
    for (const std::vector<SeedSummary>& seeds : variants) {
      for (const SeedSummary& seed : seeds) {
        const SeriesSummary* series = seed.Find(key);
        if (series == nullptr) continue;
        const KeySource blank = {.key = key, .file = series->file, .step_key = series->step_key};
        KeySource& source =
            by_origin.try_emplace({blank.file, blank.step_key}, blank).first->second;
        ++source.seeds;
        source.read += series->values_read;
        source.skipped += series->values_skipped;
      }
    }
    for (auto& [origin, source] : by_origin) sources.push_back(std::move(source));
  }
  return sources;
}

Json SourcesJson(const std::vector<KeySource>& sources) {
  Json::Array rows;
  for (const KeySource& source : sources) {
    rows.emplace_back(
        Json::Object{{"key", source.key},
                     {"file", source.file},
                     {"step_key", source.step_key.empty() ? Json() : Json(source.step_key)},
                     {"seeds", source.seeds},
                     {"read", source.read},
                     {"skipped", source.skipped}});
  }
  return rows;
}

}  // namespace seedbed::metrics
