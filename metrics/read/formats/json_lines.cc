#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "metrics/read/formats/json_shape.h"
#include "metrics/read/formats/line_parser.h"
#include "metrics/read/formats/parsers.h"
#include "metrics/read/formats/row_scope.h"
#include "metrics/read/formats/words.h"

namespace seedbed::metrics {
namespace {

constexpr size_t kRememberedShapes = 8;

class JsonLinesParser final : public LineParser {
 public:
  JsonLinesParser(RecordSink& sink, bool diffusion_policy)
      : LineParser(sink, {.carriage_return_ends_line = !diffusion_policy}),
        diffusion_policy_(diffusion_policy) {}

 private:
  using Kind = JsonShape::Slot::Kind;

  // A slot that may hold a metric.
  struct Column {
    size_t slot = 0;
    Key key;
    Kind kind = Kind::kNumber;
    bool needed = false;
  };

  // A shape, and what to do with each line that has it.
  struct Layout {
    JsonShape shape;
    std::vector<Column> columns;
    Record::Order order = Record::Order::kShared;
  };

  void ParseLine(absl::string_view line) override {
    const Layout* layout = FindLayout(line);
    if (layout == nullptr) return;
    fields_.clear();
    RowScope scope;
    for (const Column& column : layout->columns) {
      const absl::string_view text = values_[column.slot];
      if (column.kind == Kind::kNull) {
        AddField(column, std::numeric_limits<double>::quiet_NaN());
      } else if (column.kind == Kind::kNumber && !column.needed) {
        AddField(column, 0);
      } else if (column.kind == Kind::kNumber) {
        if (const std::optional<double> number = ParseNumber(text)) AddField(column, *number);
      } else if (diffusion_policy_ || !scope.Take(layout->shape.slots()[column.slot].key, text)) {
        if (column.needed && !text.empty()) AddQuoted(*layout, column, text);
      }
    }
    const auto repeat = diffusion_policy_ ? Record::Repeat::kReplaces : Record::Repeat::kSample;
    sink().Add(scope.Applied({.fields = fields_, .order = layout->order, .repeat = repeat}));
  }

  // A closing brace proves that an object is whole.
  bool AcceptsUnended(absl::string_view line, bool whole) override {
    if (diffusion_policy_) return false;
    const bool may_be_torn = !whole && absl::StartsWith(line, "{");
    return !may_be_torn || JsonShape::Learn(line, values_).ok();
  }

  // Leaves the line's values in `values_`. Null for a blank or bad line.
  const Layout* FindLayout(absl::string_view line) {
    for (auto known = layouts_.begin(); known != layouts_.end(); ++known) {
      if (!(*known)->shape.Match(line, values_)) continue;
      std::rotate(layouts_.begin(), known, known + 1);
      return layouts_.front().get();
    }
    if (absl::StripAsciiWhitespace(line).empty()) return nullptr;
    absl::StatusOr<JsonShape> shape = JsonShape::Learn(line, values_);
    if (!shape.ok()) {
      Warn(absl::StrCat("skipped a line that ", shape.status().message()));
      return nullptr;
    }
    if (layouts_.size() == kRememberedShapes) layouts_.pop_back();
    layouts_.insert(layouts_.begin(), std::make_unique<Layout>(Plan(*std::move(shape))));
    return layouts_.front().get();
  }

  Layout Plan(JsonShape shape) {
    Layout layout;
    layout.shape = std::move(shape);
    bool has_kept = false;
    for (size_t i = 0; i < layout.shape.slots().size(); ++i) {
      const JsonShape::Slot& slot = layout.shape.slots()[i];
      if (slot.key.empty() || (slot.kind == Kind::kNull && !diffusion_policy_)) continue;
      const absl::string_view name = slot.key;
      const Key key = slot.in_list ? sink().InternWithAlias(name, name.substr(0, name.rfind('/')))
                                   : sink().Intern(name);
      if (slot.kind == Kind::kNumber) numeric_keys_.insert(key.id);
      has_kept |= key.need == Key::Need::kKept;
      layout.columns.push_back({.slot = i, .key = key, .kind = slot.kind});
    }
    for (Column& column : layout.columns) column.needed = column.key.NeededIn(has_kept);
    if (diffusion_policy_ && IsLossOnly(layout.shape)) layout.order = Record::Order::kRising;
    return layout;
  }

  // The line that Diffusion Policy writes for an ordinary step, and only once.
  static bool IsLossOnly(const JsonShape& shape) {
    int required = 0;
    for (const JsonShape::Slot& slot : shape.slots()) {
      if (slot.key == "train_loss" || slot.key == "global_step") {
        ++required;
      } else if (slot.key != "epoch" && slot.key != "lr") {
        return false;
      }
    }
    return required == 2;
  }

  void AddField(const Column& column, double value) {
    Field& field = fields_.emplace_back();
    field.key_id = column.key.id;
    field.value = value;
  }

  void AddQuoted(const Layout& layout, const Column& column, absl::string_view text) {
    const std::optional<double> quoted = ParseWrappedNumber(text);
    if (quoted && !diffusion_policy_) return AddField(column, *quoted);
    if (quoted || (diffusion_policy_ && column.key.need == Key::Need::kKept) ||
        numeric_keys_.contains(column.key.id)) {
      sink().CountSkipped(column.key.id);
      Warn(absl::StrCat("skipped '", layout.shape.slots()[column.slot].key,
                        "', which is the text \"", text.substr(0, 40), "\" rather than a number"));
    }
  }

  bool diffusion_policy_;
  std::vector<std::unique_ptr<Layout>> layouts_;  // The most recently used is first.
  absl::flat_hash_set<int> numeric_keys_;
  std::vector<absl::string_view> values_;
  std::vector<Field> fields_;
};

}  // namespace

std::unique_ptr<Parser> NewJsonLinesParser(RecordSink& sink) {
  return std::make_unique<JsonLinesParser>(sink, false);
}

std::unique_ptr<Parser> NewDiffusionPolicyParser(RecordSink& sink) {
  return std::make_unique<JsonLinesParser>(sink, true);
}

}  // namespace seedbed::metrics
