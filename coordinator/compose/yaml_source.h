#pragma once

// Looks at YAML text itself, where yaml-cpp reads it otherwise than PyYAML does,
// or silently accepts a slip.

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/value.h"

namespace seedbed::compose {

// Positions are those of yaml-cpp's marks, and must be given in their order.
class YamlSource {
 public:
  // Decodes `bytes`, and refuses what yaml-cpp would misread or would buffer
  // whole before its first event.
  static absl::StatusOr<YamlSource> Decode(absl::string_view bytes, const Origin& file);

  const std::string& text() const { return text_; }
  absl::string_view LineAt(size_t position) const;

  // Whether the scalar at `position` is in quotes or a block.
  bool IsLiteral(size_t position) const;
  // The true content of such a scalar, which yaml-cpp read as `content`.
  absl::StatusOr<std::string> ReadLiteral(size_t position, absl::string_view content);
  // Whether a colon follows `key`, which yaml-cpp took for a block map's plain key.
  bool HasColon(size_t position, absl::string_view key) const;
  // Whether what yaml-cpp took for a null item in brackets is only a comma.
  bool IsStrayComma(size_t position) const;

  // Refuses tabs outside comments and the literals read so far, as PyYAML does.
  absl::Status CheckTabs(Origin file) const;
  // Refuses a no-break space that indents, or follows a line's first `key:` or `-`. Text pasted
  // from a web page has them, and to YAML they are letters.
  absl::Status CheckNoBreakSpaces(Origin file) const;

 private:
  explicit YamlSource(std::string text) : text_(std::move(text)) {}

  // The text from a node on, without its anchor and its tag.
  absl::string_view NodeAt(size_t position) const;

  std::string text_;
  std::vector<std::pair<size_t, size_t>> literals_;  // Where each starts and ends.
};

}  // namespace seedbed::compose
