#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "metrics/read/formats/record.h"

// The formats. A sink must outlive the parser made with it.
namespace seedbed::metrics {

// One JSON object a line. A nested object's keys are joined with `/`.
std::unique_ptr<Parser> NewJsonLinesParser(RecordSink& sink);

// The same, by the stricter rules of Diffusion Policy's logs.json.txt: a quoted
// number is an error, null is NaN, and a line counts only once it has ended.
std::unique_ptr<Parser> NewDiffusionPolicyParser(RecordSink& sink);

// A header and rows, separated by commas, semicolons, tabs or bars.
std::unique_ptr<Parser> NewCsvParser(RecordSink& sink);

// The scalars of a TensorBoard event file.
std::unique_ptr<Parser> NewTensorBoardParser(RecordSink& sink);

// `key=value` and `key: value` pairs among any other text.
std::unique_ptr<Parser> NewLogTextParser(RecordSink& sink);

// A whole JSON document: an object of results, an object of lists (one value an
// epoch), a list of records, or the Trainer's state with its `log_history`.
// On an error nothing has been added.
absl::Status ParseJsonDocument(absl::string_view text, RecordSink& sink);

}  // namespace seedbed::metrics
