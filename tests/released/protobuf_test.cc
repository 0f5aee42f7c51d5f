// Every field, enum value and method of the last release's proto/ keeps its number and type.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.pb.h"
#include "tests/released/released.h"

namespace seedbed {
namespace {

namespace protobuf = ::google::protobuf;

// Adds the enums of a file or a message. Names are left out unless `named`.
void AddEnums(const std::string& scope, const auto& holder, bool named, Facts* facts) {
  for (const protobuf::EnumDescriptorProto& type : holder.enum_type()) {
    for (const auto& value : type.value()) {
      facts->insert(absl::StrCat(scope, ".", type.name(), " ", value.number(), " ",
                                 named ? value.name() : ""));
    }
  }
}

void AddMessage(const std::string& scope, const protobuf::DescriptorProto& message, bool named,
                Facts* facts) {
  const std::string name = absl::StrCat(scope, ".", message.name());
  for (protobuf::FieldDescriptorProto field : message.field()) {
    if (!named) field.clear_name();
    facts->insert(absl::StrCat(name, " ", field.number(), " ", field.Label_Name(field.label()),
                               field.has_oneof_index() ? " with presence " : " ",
                               field.Type_Name(field.type()), field.type_name(), " ",
                               field.name()));
  }
  for (const auto& nested : message.nested_type()) AddMessage(name, nested, named, facts);
  AddEnums(name, message, named, facts);
}

class Protobuf : public Released {
 protected:
  Facts Describe(const std::string& folder) {
    constexpr char kCompile[] = R"(cd "$0" && protoc -o /dev/stdout seedbed/*/*.proto)";
    const ProcessResult compiled = box_.Run({"sh", "-c", kCompile, folder});
    protobuf::FileDescriptorSet files;
    EXPECT_TRUE(compiled.exit_code == 0 && files.ParseFromString(compiled.out)) << compiled.err;
    Facts facts;
    for (const protobuf::FileDescriptorProto& file : files.file()) {
      // No API shows these two, and they are stored and sent only in binary.
      const bool named = !absl::EndsWith(file.name(), "/state.proto") &&
                         !absl::EndsWith(file.name(), "/keeper.proto");
      for (const auto& message : file.message_type()) {
        AddMessage(file.package(), message, named, &facts);
      }
      AddEnums(file.package(), file, named, &facts);
      for (const auto& service : file.service()) {
        for (const auto& method : service.method()) {
          facts.insert(
              absl::StrCat(file.package(), ".", service.name(), " ", method.ShortDebugString()));
        }
      }
    }
    return facts;
  }
};

TEST_F(Protobuf, FieldsValuesAndMethodsRemain) {
  const Facts then = Describe(ReleasePath("proto"));
  EXPECT_THAT(then, ::testing::IsSupersetOf({"seedbed.v1.Run 2 LABEL_OPTIONAL TYPE_STRING id",
                                             "seedbed.v1.Outcome 5 OUTCOME_LOST"}));
  ExpectKept(Describe(SourcePath("proto")), then);
}

}  // namespace
}  // namespace seedbed
