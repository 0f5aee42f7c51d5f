// A coordinator's secrets, and who they let in.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace seedbed {

enum class Role { kNone, kReader, kOwner };

struct Credentials {
  // With new tokens, and no certificate: for a Unix socket.
  static Credentials Plain();
  // Also with a new key and a self-signed certificate, which does not expire.
  static absl::StatusOr<Credentials> Generate();
  // kNotFound if there is no such file.
  static absl::StatusOr<Credentials> Load(const std::string& path);
  // With mode 0600.
  absl::Status Save(const std::string& path) const;

  // For the value of an `authorization` header. Takes the same time however much of it is right.
  Role RoleOf(absl::string_view authorization) const;

  // Lets a worker join as a guest and serve its own attempts, and has no role. It follows from
  // `token`, which does not follow from it.
  std::string GuestToken() const;
  bool IsGuest(absl::string_view authorization) const;

  std::string token;
  std::string read_token;
  // PEM.
  std::string private_key;
  std::string certificate;
};

}  // namespace seedbed
