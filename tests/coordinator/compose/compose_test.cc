#include "coordinator/compose/compose.h"

#include <string>

#include "coordinator/compose/quote.h"
#include "coordinator/compose/tree.h"
#include "tests/coordinator/compose/project.h"

namespace seedbed::compose {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

TEST(ComposeTest, ErrorsNameTheFileLineKeyAndNearestSpelling) {
  Project project{{"config.yaml", "defaults:\n- model: resnet\n- _self_\nepochs: 1\n"},
                  {"model/resnet.yaml", "depth: 18\n"},
                  {"model/typo.yaml", "depth: 18\nsteps: x${epocs}\n"}};
  EXPECT_THAT(project.Show({"model=typo"}), AllOf(HasSubstr("model/typo.yaml:2: key 'model.steps'"),
                                                  HasSubstr("did you mean 'epochs'")));
  EXPECT_THAT(project.Show({"model.dept=3"}),
              AllOf(HasSubstr("override 'model.dept=3'"), HasSubstr("did you mean 'depth'")));
  EXPECT_THAT(project.Show({"model=resnt"}), HasSubstr("did you mean 'resnet'"));
  EXPECT_THAT(project.Show({"modl=resnet"}), HasSubstr("did you mean 'model'"));
  EXPECT_THAT(project.Show({"epochs=${oc.evn:X}"}), HasSubstr("did you mean 'oc.env'"));
  EXPECT_THAT(project.Show({"epochs=rang(3)"}), HasSubstr("did you mean 'range'"));
  EXPECT_THAT(ShowConfig("hydra:\n  run:\n    dirr: x\n"),
              AllOf(HasSubstr("config.yaml:3"), HasSubstr("did you mean 'dir'")));
  project.sandbox.Write("conf/config.yaml", "defaults:\n- _self_\n- modle: resnet\n");
  EXPECT_THAT(project.Show(), AllOf(HasSubstr("config.yaml:3"), HasSubstr("did you mean 'model'")));
}

TEST(ComposeTest, HydraValuesAreWhatTheJobSees) {
  Project project{
      {"config.yaml",
       "defaults: [model: mlp, hydra: own, _self_]\ntask: fit\n"
       "seen: ${hydra:job.name} ${hydra:runtime.choices.model} ${hydra:job.num} "
       "${hydra:job.override_dirname}\n"
       "cwd: ${hydra:runtime.cwd}\nout: ${hydra:runtime.output_dir}\n"},
      {"hydra/own.yaml", "defaults: [override job_logging: colorlog]\nrun:\n  dir: logs/${task}\n"},
      {"model/mlp.yaml", ""}};
  project.request.job = {.name = "main", .cwd = "/project"};
  EXPECT_EQ(project.Show({"task=b", "model=mlp", "hydra.verbose=true"}),
            R"({"model": {}, "task": "b", "seen": "main mlp None model=mlp,task=b", )"
            R"("cwd": "/project", "out": "/project/logs/b"})");
  project.request.job.output_dir = "/runs/${odd}";
  EXPECT_THAT(project.Show(), HasSubstr(R"("out": "/runs/${odd}")"));
  EXPECT_EQ(ShowConfig("a: ${oc.env:N,1}", {"+hydra.job.env_set.N=4"}), R"({"a": "4"})");
  EXPECT_THAT(ShowConfig("a: ${hydra.job.name}"), HasSubstr("write ${hydra:KEY}"));
}

TEST(ComposeTest, PluginSettingsAreAcceptedOnlyWithThePlugin) {
  const std::string setting = "hydra.launcher.timeout_min=5";
  EXPECT_EQ(ShowConfig("a: 1", {"hydra/launcher=submitit_slurm", setting}), R"({"a": 1})");
  EXPECT_THAT(ShowConfig("a: 1", {setting}), HasSubstr("no key 'timeout_min'"));
}

TEST(ComposeTest, LenientKeepsWhatOnlyPythonKnowsAndAllThatRefersToIt) {
  Project project{{"config.yaml",
                   "n: 2\nm:\n  own: ${mul:${n},3}\n  fine: ${n}\ncopy: ${m}\n"
                   "root: ${oc.env:ROOT}/${n}\nmath: ${eval:'math.pi'}\n"}};
  EXPECT_THAT(project.Show(), HasSubstr("config.yaml:3: key 'm.own': the resolver 'mul'"));
  project.request.lenient = true;
  const absl::StatusOr<Composition> result = project.Compose();
  ASSERT_OK(result.status());
  EXPECT_EQ(ToJson(result->config),
            R"({"n": 2, "m": {"own": "${mul:${n},3}", "fine": 2}, "copy": "${m}", )"
            R"("root": "${oc.env:ROOT}/${n}", "math": "${eval:'math.pi'}"})");
  const auto left = [](const std::string& key, const std::string& why) {
    return AllOf(Field(&Unresolved::key, key), Field(&Unresolved::reason, HasSubstr(why)));
  };
  EXPECT_THAT(result->unresolved, ElementsAre(left("m.own", "'mul'"), left("copy", "'mul'"),
                                              left("root", "'ROOT'"), left("math", "math.pi")));
  EXPECT_THAT(project.Show({"n=${nowhere}"}), HasSubstr("error: "));
  EXPECT_THAT(project.Show({"n=${eval:'1/0'}"}), HasSubstr("division by zero"));
}

TEST(ComposeTest, EvalCountsAndQuotesCharactersAsPythonDoes) {
  const auto eval = [](const std::string& expression) {
    return Project{{"config.yaml", "a: ${eval:'" + expression + "'}\n"}}.Show();
  };
  EXPECT_EQ(eval(R"(len("é😀\u20ac"))"), R"({"a": 3})");
  EXPECT_EQ(eval("str([\"é\u200b\U000e0001\"])"), R"({"a": "['é\\u200b\\U000e0001']"})");
  EXPECT_EQ(eval("\"\u200b\U000e0001\""), "{\"a\": \"\\u200b\U000e0001\"}");
  EXPECT_THAT(eval(R"(len("\ud800"))"), HasSubstr("error: "));
}

TEST(ComposeTest, AConfigThatMayBeInAConfigStoreIsToldFromATypo) {
  Project project{{"config.yaml", "defaults: [db: mysql]\n"},
                  {"db/mysql.yaml", "defaults: [base_schema]\n"}};
  EXPECT_TRUE(NeedsPython(project.Compose().status()));
  EXPECT_FALSE(NeedsPython(project.Compose({"db=mysq"}).status()));
  const ProcessResult result = project.sandbox.Seedbed({"compose", "-cn", "config"});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err,
              HasSubstr("seedbed run -- python train.py seed={seed} hydra.run.dir={dir}"));
}

TEST(ComposeTest, SearchPathAddsFoldersBehindTheConfigDirectory) {
  Project project{{"config.yaml", "defaults: [a: x, b: x]\nhydra: {searchpath: ['file://lib']}\n"},
                  {"a/x.yaml", "in: conf"}};
  for (const std::string group : {"a", "b"})
    project.sandbox.Write("lib/" + group + "/x.yaml", "in: lib");
  EXPECT_EQ(project.Show(), R"({"a": {"in": "conf"}, "b": {"in": "lib"}})");
  EXPECT_TRUE(NeedsPython(project.Compose({"hydra.searchpath=[pkg://lib]"}).status()));
}

TEST(ComposeTest, QuotedTextArrivesIntact) {
  Project project{{"config.yaml", "a: 0"}};
  for (const std::string text :
       {"", " a b ", "it's \"so\"", "a,b", "k=v", "\\", "a\\'b\\\\", "${a}", "\\${a}\\", "${",
        "é/学", "007", "1e3", "null", "True", "[1]", "f(x)", "a\nb", "???"}) {
    const absl::StatusOr<Composition> result = project.Compose({"a=" + QuoteOverrideValue(text)});
    ASSERT_OK(result.status()) << text;
    EXPECT_EQ(FindPath(result->config, "a")->Repr(), Value::String(text).Repr());
  }
  EXPECT_EQ(QuoteOverrideValue("/runs/2026.01.02/train_0"), "/runs/2026.01.02/train_0");
}

TEST(ComposeTest, TheCommandPrintsYamlOrJsonAtTheGivenTime) {
  Project project{{"config.yaml", "lr: 1e-4\nday: ${now:%Y-%m-%d %H.%f}\n"}};
  project.sandbox.SetEnv("TZ", "XYZ-9");
  const std::string now = "--now=2024-01-02T03:04:05.5";
  EXPECT_EQ(project.sandbox.Seedbed({"compose", "--config-name", "config", now}).out,
            "lr: 0.0001\nday: \"2024-01-02 03.500000\"\n");
  EXPECT_EQ(
      project.sandbox.Seedbed({"compose", "-cn", "config", "--json", "-m", "~day", "lr=1,2"}).out,
      "[{\"lr\": 1}, {\"lr\": 2}]\n");
  const ProcessResult refused =
      project.sandbox.Seedbed({"compose", "-cn", "config", "--now", "noon"});
  EXPECT_EQ(refused.exit_code, 2);
  EXPECT_THAT(refused.err, HasSubstr("--now"));
}

}  // namespace
}  // namespace seedbed::compose
