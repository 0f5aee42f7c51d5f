# Script behind seedbed_embed: writes OUTPUT, a C++ function SYMBOL that returns INPUT's bytes.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"absl/strings/string_view.h\"
namespace seedbed {
absl::string_view ${SYMBOL}() {
  static constexpr char kBytes[] = \"${bytes}\";
  return {kBytes, sizeof(kBytes) - 1};
}
}
")
