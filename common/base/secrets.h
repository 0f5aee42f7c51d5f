#pragma once

#include "absl/strings/string_view.h"

namespace seedbed {

// Whether a variable or a config's key, such as WANDB_API_KEY or `hub.authToken`, is named as one
// that holds a secret is. `max_tokens` and `tokenizer` are not.
bool NamesSecret(absl::string_view name);

}  // namespace seedbed
