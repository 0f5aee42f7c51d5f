#include "coordinator/compose/yaml_reader.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/unicode.h"
#include "common/os/files.h"
#include "coordinator/compose/errors.h"
#include "coordinator/compose/interpolation.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/yaml_scalar.h"
#include "coordinator/compose/yaml_source.h"

namespace seedbed::compose {
namespace {

struct Dialect {
  Scalars scalars = Scalars::kTyped;
  // Whether to refuse all that PyYAML refuses, even where the meaning is clear.
  bool strict = false;
};

// Builds a Value from yaml-cpp's events, which unlike its nodes show duplicate
// keys and let aliases be counted as they are expanded.
class TreeBuilder : public YAML::EventHandler {
 public:
  // Thrown through yaml-cpp, which has no other way to be stopped.
  struct Refusal {
    absl::Status status;
  };

  TreeBuilder(YamlSource& source, Origin file, Dialect dialect)
      : source_(source), origin_(std::move(file)), dialect_(dialect) {}

  Value TakeDocument() { return std::exchange(document_, Value()); }
  int document_line() const { return document_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    document_line_ = mark.line + 1;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // An empty value is marked where the next token stands.
    const bool follows_key = !open_.empty() && open_.back().key;
    origin_.line = follows_key ? open_.back().key->origin().line : mark.line + 1;
    if (!open_.empty() && open_.back().value.is_list() && source_.IsStrayComma(mark.pos)) {
      Check(Invalid("bad YAML: a comma has no item before it"));
    }
    AddLeaf(Value(), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    origin_.line = mark.line + 1;
    absl::StatusOr<Value> value = ReadScalar(mark.pos, tag, text);
    Check(value.status());
    AddLeaf(*std::move(value), anchor);
  }

  void OnAnchor(const YAML::Mark& mark, const std::string& name) override {
    origin_.line = mark.line + 1;
    if (dialect_.strict && !anchor_names_.insert(name).second)
      Check(Invalid("the anchor &", name, " is defined twice"));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    origin_.line = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Check(Invalid("an alias stands inside what it refers to"));
    Check(CheckNesting(static_cast<int>(open_.size()) + Measure(found->second).depth));
    AddLeaf(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Open(Value::List(), mark, tag, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(Value::Map(), mark, tag, anchor, style);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct OpenContainer {
    Value value;
    YAML::anchor_t anchor;
    bool is_block;
    std::optional<Value> key;   // Of the value that comes next.
    bool merges_next = false;   // Whether that key is `<<`.
    std::vector<Value> merged;  // Maps under `<<`, the weakest first.
  };

  void Check(const absl::Status& status) const {
    if (!status.ok()) throw Refusal{Locate(status, origin_)};
  }

  absl::StatusOr<Value> ReadScalar(size_t position, const std::string& tag,
                                   const std::string& text) {
    if (tag != "?" && source_.IsLiteral(position)) {
      ASSIGN_OR_RETURN(const std::string content, source_.ReadLiteral(position, text));
      return tag == "!" ? Value::String(content) : Typed(tag, content);
    }
    if (!open_.empty() && open_.back().value.is_map() && !open_.back().key) {
      if (open_.back().is_block && !source_.HasColon(position, text)) {
        return Invalid("bad YAML: expected 'KEY: VALUE', with a space after the colon, not ",
                       Excerpt(text));
      }
      open_.back().merges_next = tag == "?" && text == "<<";
    } else if (dialect_.strict && tag == "?" && (text == "=" || text == "<<")) {
      return Invalid("Hydra reads ", text, " only in quotes");
    }
    return Typed(tag == "!" ? "?" : tag, text);
  }

  absl::StatusOr<Value> Typed(absl::string_view tag, absl::string_view text) const {
    ASSIGN_OR_RETURN(Value typed, TypeYamlScalar(tag, text));
    if (dialect_.scalars == Scalars::kTyped) return typed;
    Value written = Value::String(text);
    written.set_yaml_kind(typed.kind());
    return written;
  }

  void Open(Value container, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    origin_.line = mark.line + 1;
    if (tag != "?" && tag != "!" &&
        tag != absl::StrCat(kYamlTagPrefix, container.is_map() ? "map" : "seq")) {
      Check(UnsupportedYamlTag(tag));
    }
    Check(CheckNesting(static_cast<int>(open_.size()) + 1));
    Check(budget_.Spend(1, 0));
    container.set_origin(origin_);
    open_.push_back({.value = std::move(container),
                     .anchor = anchor,
                     .is_block = style == YAML::EmitterStyle::Block});
  }

  void Close() {
    OpenContainer done = std::move(open_.back());
    open_.pop_back();
    if (!done.merged.empty()) {
      Value all = Value::Map().WithOrigin(done.value.origin());
      done.merged.push_back(std::move(done.value));
      for (Value& map : done.merged) {
        for (size_t i = 0; i < map.entries().size(); ++i) {
          all.Set(map.entries()[i].key, std::move(map.value_at(i)));
        }
      }
      done.value = std::move(all);
    }
    Add(std::move(done.value), done.anchor);
  }

  void AddLeaf(Value value, YAML::anchor_t anchor) {
    Check(budget_.SpendOn(value));
    value.set_origin(origin_);
    Add(std::move(value), anchor);
  }

  void Add(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      Check(budget_.SpendOn(value));
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      document_ = std::move(value);
      return;
    }
    OpenContainer& parent = open_.back();
    if (parent.value.is_list()) {
      parent.value.items().push_back(std::move(value));
    } else if (!parent.key) {
      CheckKey(parent, value);
      parent.key = std::move(value);
    } else {
      if (std::exchange(parent.merges_next, false)) {
        AddMerged(parent, std::move(value));
      } else {
        parent.value.Set(*std::move(parent.key), std::move(value));
      }
      parent.key.reset();
    }
  }

  void CheckKey(const OpenContainer& parent, const Value& key) const {
    if (key.is_null() || key.is_container()) {
      Check(Invalid("a key cannot be ", key.KindName(),
                    "; quote text that starts with a bracket or a brace, or is null"));
    }
    // As in OmegaConf, a repeated number or bool just replaces the first.
    if (const Value* first = parent.value.Find(key);
        first && key.is_string() && !parent.merges_next) {
      Check(Invalid("duplicate key ", Excerpt(key.as_string()), "; it has a value at line ",
                    first->origin().line));
    }
  }

  void AddMerged(OpenContainer& parent, Value value) const {
    std::vector<Value> maps = value.is_list() ? std::move(value.items()) : std::vector{value};
    for (auto map = maps.rbegin(); map != maps.rend(); ++map) {
      if (!map->is_map()) Check(Invalid("'<<' merges maps, not ", map->KindName()));
      parent.merged.push_back(std::move(*map));
    }
  }

  YamlSource& source_;
  Origin origin_;  // Of the latest event.
  Dialect dialect_;
  Budget budget_;
  std::vector<OpenContainer> open_;
  absl::flat_hash_map<YAML::anchor_t, Value> anchors_;
  absl::flat_hash_set<std::string> anchor_names_;
  Value document_;
  int document_line_ = 0;
};

// yaml-cpp's message, with the likely cause where the line shows one.
std::string ExplainSyntaxError(const YAML::Exception& error, absl::string_view line) {
  absl::string_view hint;
  if (absl::StrContains(line, '\t')) {
    hint = "; indent with spaces, not tabs";
  } else if (absl::StrContains(line, '[') && absl::StrContains(line, '{')) {
    hint = "; inside [...], quote an item that holds braces";
  }
  return absl::StrCat("bad YAML: ", Printable(error.msg), " in ", Excerpt(line), hint);
}

absl::StatusOr<Value> BuildTree(YamlSource& source, Origin origin, Dialect dialect) {
  std::istringstream stream(source.text());
  TreeBuilder builder(source, origin, dialect);
  try {
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    Value document = builder.TakeDocument();
    // At a stray token yaml-cpp yields empty documents for ever, on one line.
    while (true) {
      const int previous_line = builder.document_line();
      if (!parser.HandleNextDocument(builder)) break;
      origin.line = builder.document_line();
      if (origin.line == previous_line) return Locate(Invalid("bad YAML: unexpected text"), origin);
      if (dialect.strict || !builder.TakeDocument().is_null()) {
        return Locate(
            Invalid(
                "a second YAML document starts here; remove the '---', or mend the indentation"),
            origin);
      }
    }
    if (dialect.strict) RETURN_IF_ERROR(source.CheckTabs(origin));
    if (!document.is_null()) return document;
  } catch (const TreeBuilder::Refusal& refusal) {
    return refusal.status;
  } catch (const YAML::Exception& error) {
    origin.line = error.mark.line + 1;
    return Locate(Invalid(ExplainSyntaxError(error, source.LineAt(error.mark.pos))), origin);
  }
  return Value::Map().WithOrigin({origin.source, 1});
}

absl::StatusOr<Value> ReadDocument(absl::string_view bytes, absl::string_view name,
                                   Dialect dialect) {
  const Origin file = Origin::Named(std::string(name));
  ASSIGN_OR_RETURN(YamlSource source, YamlSource::Decode(bytes, file));
  absl::StatusOr<Value> document = BuildTree(source, file, dialect);
  // Hydra accepts keys with no-break spaces, so in its configs they only explain a failure.
  if (!document.ok() || !dialect.strict) RETURN_IF_ERROR(source.CheckNoBreakSpaces(file));
  return document;
}

}  // namespace

absl::StatusOr<Value> ParseYaml(absl::string_view bytes, absl::string_view name, Scalars scalars) {
  return ReadDocument(bytes, name, {.scalars = scalars});
}

Value WithYamlTypes(const Value& written) {
  // In the order of Value::Kind.
  constexpr const char* kTags[] = {"null", "bool", "int", "float", "str"};
  Value typed = written.is_list() ? Value::List() : written.is_map() ? Value::Map() : Value();
  if (written.is_list()) {
    for (const Value& item : written.items()) typed.items().push_back(WithYamlTypes(item));
  } else if (written.is_map()) {
    for (const auto& [key, value] : written.entries()) {
      typed.Set(WithYamlTypes(key), WithYamlTypes(value));
    }
  } else if (written.is_string()) {
    const char* tag = kTags[static_cast<size_t>(written.yaml_kind())];
    typed =
        TypeYamlScalar(absl::StrCat(kYamlTagPrefix, tag), written.as_string()).value_or(written);
  }
  typed.set_origin(written.origin());
  return typed;
}

absl::StatusOr<Value> LoadYamlFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxFileBytes));
  return ParseYaml(bytes, path);
}

absl::StatusOr<Value> ParseOmegaConf(absl::string_view bytes, absl::string_view name) {
  // Without its mark, UTF-16 still has a NUL among its first bytes.
  if (HasUtf16Mark(bytes) || absl::StrContains(bytes.substr(0, 4), '\0')) {
    return Invalid(name, ": Hydra cannot read UTF-16; save the file as UTF-8");
  }
  ASSIGN_OR_RETURN(Value config, ReadDocument(bytes, name, {.strict = true}));
  if (config.is_string()) {
    // OmegaConf reads a lone string as a key with no value.
    Value map = Value::Map().WithOrigin(config.origin());
    map.Set(config, Value());
    return map;
  }
  if (!config.is_container()) {
    return Locate(Invalid("a config must be a map or a list, not ", config.KindName()),
                  config.origin());
  }
  RETURN_IF_ERROR(CheckInterpolations({.value = &config}));
  return config;
}

}  // namespace seedbed::compose
