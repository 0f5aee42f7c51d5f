#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/base/table.h"
#include "metrics/report/render/render.h"

namespace seedbed::report {

std::string RenderText(const Document& document) {
  std::vector<std::string> blocks;
  blocks.reserve(document.tables.size());
  for (const Table& table : document.tables) {
    std::vector<std::vector<std::string>> rows = table.rows;
    rows.insert(rows.begin(), table.header);
    blocks.push_back(table.caption + "\n" + FormatColumns(rows, "  ", table.name_columns));
  }
  for (const std::vector<std::string>* lines : {&document.verdicts, &document.notes}) {
    if (!lines->empty()) blocks.push_back(absl::StrJoin(*lines, "\n") + "\n");
  }
  return absl::StrJoin(blocks, "\n");
}

}  // namespace seedbed::report
