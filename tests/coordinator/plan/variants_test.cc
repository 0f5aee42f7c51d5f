// --vary, and the layered config of --base-config and --set.
#include <string>

#include "tests/coordinator/plan/plan_test.h"

namespace seedbed {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using VariantsTest = PlanTest;

TEST_F(VariantsTest, ProductStartsSeedBySeed) {
  const Json record =
      DryRun({"--seeds=1,2", "--run-dir=out", "--vary=lr=0.1,1e-3", "--vary=dims=[8,16]", "--",
              "echo", "{seed}", "{lr}{dims}", "{{lr}}"});
  EXPECT_THAT(OfTasks(record, "variant"), ElementsAre("lr=0.1,dims=[8,16]", "lr=1e-3,dims=[8,16]",
                                                      "lr=0.1,dims=[8,16]", "lr=1e-3,dims=[8,16]"));
  EXPECT_THAT(OfTasks(record, "seed"), ElementsAre("1", "1", "2", "2"));
  EXPECT_THAT(CommandOf(record["tasks"].at(3)), ElementsAre("echo", "2", "1e-3[8,16]", "{lr}"));
  EXPECT_THAT(
      OfTasks(record, "dir", "monitor"),
      ElementsAre(Path("out/lr-0.1_dims-_8_16/metrics"), Path("out/lr-1e-3_dims-_8_16/metrics")));
  EXPECT_NE(record["variants"].at(0)["group"], record["variants"].at(1)["group"]);
}

TEST_F(VariantsTest, FoldersAreSafeAndDistinct) {
  Write("s.yaml",
        "variants: {../up: , a/b: , a b: , A_B: , run.json: , train_0: , é: , .seedbed: , " +
            std::string(300, 'x') + ": }\n");
  const Json record = DryRun({"s.yaml", "--run-dir=out", "--", "echo", "{seed}"});
  Words folders;
  for (const Json& variant : record["variants"].as_array()) {
    folders.push_back(variant["dir"].as_string().substr(Path("out/").size()));
  }
  EXPECT_THAT(folders, ElementsAre("up", "a_b", "a_b-2", "A_B-3", "run.json-2", "train-0",
                                   "unnamed", "seedbed", std::string(80, 'x')));
}

TEST_F(VariantsTest, BadAxesAreRefused) {
  const Words command = {"--", "echo", "{seed}"};
  EXPECT_THAT(Refusal(Words{"--vary=lr"} + command), HasSubstr("has no values"));
  EXPECT_THAT(Refusal(Words{"--vary=lr=1,1"} + command),
              HasSubstr("two variants are named 'lr=1'"));
  EXPECT_THAT(Refusal(Words{"--vary=seed=1,2"} + command), HasSubstr("--seeds"));
  EXPECT_THAT(Refusal(Words{"--vary=dir=1,2"} + command), HasSubstr("has a meaning already"));
  EXPECT_THAT(Refusal(Words{"--vary=a=1", "--vary=a=2"} + command), HasSubstr("given twice"));
  Words many;
  for (int i = 0; i < 70; ++i) many.push_back("--vary=a" + std::to_string(i) + "=0,1");
  EXPECT_THAT(Refusal(many + command), HasSubstr("limit of 10000"));

  std::string notes;
  DryRun(Words{"--vary=lr=1,2"} + command, &notes);
  EXPECT_THAT(notes, HasSubstr("nothing mentions {lr}"));
}

TEST_F(VariantsTest, AnEmptyValueStaysAnArgumentAndPointsToVariants) {
  std::string notes;
  const Json record =
      DryRun({"-s", "1", "--vary=ema=--ema,", "--", "echo", "{seed}", "{ema}"}, &notes);
  EXPECT_THAT(CommandOf(record["tasks"].at(1)), ElementsAre("echo", "1", ""));
  const std::string advice = "variants: {without: , with: {args: --FLAG}}";
  EXPECT_THAT(notes, HasSubstr(advice));

  Write("s.yaml", advice);
  const Json advised = DryRun({"s.yaml", "-s", "1", "--", "echo", "{seed}"});
  EXPECT_THAT(CommandOf(advised["tasks"].at(0)), ElementsAre("echo", "1"));
  EXPECT_THAT(CommandOf(advised["tasks"].at(1)), ElementsAre("echo", "1", "--FLAG"));

  DryRun({"--vary=tag=_b,", "--", "echo", "{seed}", "model{tag}"}, &notes);
  EXPECT_THAT(notes, testing::Not(HasSubstr("empty argument")));
}

TEST_F(VariantsTest, ConfigIsLayeredAndWrittenForEachSeed) {
  Write("base.yaml", "model: {depth: 2, width: 8}\nseed: {seed}\nout: '{dir}/ckpt'\nlr: '{lr}'\n");
  Write("site.yaml", "\xEF\xBB\xBFmodel:\r\n  width: 16\r\n");
  RunWell({"--seeds=7", "--run-dir=o \"q\\", "--no-monitor", "--vary=lr=1e-4",
           "--base-config=base.yaml", "--base-config=site.yaml", "--set=model.depth=3",
           "--set=new.tag=no", "--set=new.id=\"007\"", "--set=new.pair=[{seed}, true]",
           "--set=new.run=s{seed}", "--", "cp", "{config}", "{dir}/seen.yaml"});
  EXPECT_EQ(Read("o \"q\\/lr-1e-4/train_0/seen.yaml"), R"(model:
  depth: 3
  width: 16
seed: 7
out: ")" + Path() + R"(/o \"q\\/lr-1e-4/train_0/ckpt"
lr: 0.0001
new:
  tag: "no"
  id: "007"
  pair:
  - 7
  - true
  run: "s7"
)");
  EXPECT_THAT(Read("o \"q\\/lr-1e-4/config.yaml"), HasSubstr("seed: {seed}\n"));
}

TEST_F(VariantsTest, BadLayersAreRefused) {
  const Words command = {"--", "cat", "{config}"};
  Write("list.yaml", "- 1\n");
  Write("broken.yaml", "a: 1\nb: [\n");
  EXPECT_THAT(Refusal(command), HasSubstr("there is no config"));
  EXPECT_THAT(Refusal(Words{"--base-config=absent.yaml"} + command), HasSubstr("absent.yaml"));
  EXPECT_THAT(Refusal(Words{"--base-config=list.yaml"} + command), HasSubstr("must be a map"));
  EXPECT_THAT(Refusal(Words{"--base-config=broken.yaml"} + command), HasSubstr("broken.yaml:"));
  EXPECT_THAT(Refusal(Words{"--set=a=1", "--set=a.b=2"} + command), HasSubstr("--set a.b=2"));
}

}  // namespace
}  // namespace seedbed
