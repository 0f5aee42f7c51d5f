#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "common/os/files.h"
#include "tests/cli/experiments/front_end.h"

namespace seedbed {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::SizeIs;

constexpr char kSpecFile[] = "profiling/model_profiling_specs.json";

class Profile : public FrontEnd {
 protected:
  Profile() {
    box_.Write(kSpecFile, R"({
      "bad": {"steps": 2, "train_args": ["--crash"]},
      "act": {"steps": 12, "train_args": ["--policy.type=act", "--map={\"a b\": {seed}}"]}})");
    box_.Write("bin/uv", R"(#!/bin/sh
printf '%s\n' "$@"
for arg; do
  case $arg in
    --crash) seq 30 >&2; exit 7 ;;
    --hang) if mkdir hanging; then exec sleep 600; fi ;;
    --output_dir=*) [ ! -e "${arg#*=}" ] || exit 8 ;;
    --profile_output_dir=*) out=${arg#*=} ;;
  esac
done
mkdir "$out" && cd "$out" && mkdir torch_tables torch_traces || exit 9
echo "{\"forward_s\": {\"mean\": ${MEAN-0.2}}}" > step_timing_summary.json
echo "{\"output_fingerprint\": \"${OUTPUT-abc}\", \"operators\": [$$]}" > deterministic_forward.json
touch 'torch_tables/cpu time.txt' torch_traces/step_9.json
ln -s /etc/passwd elsewhere
)");
  }

  static std::string Line(const std::string& flags) {
    return "profile --local-cpus 4 --num-gpus 0 --output_dir out " + flags;
  }
  ProcessResult Run(const std::string& flags) { return Seedbed(Line(flags)); }

  // Of the policy's latest profile.
  std::string Dir(const std::string& policy) const {
    return JoinPath("out", policy, ListDirectory(box_.Path("out/" + policy)).value().back());
  }
  Json Row(const std::string& policy) const {
    return box_.ReadJson(Dir(policy) + "/profiling_row.json");
  }
};

TEST_F(Profile, RowDescribesTheRunAndItsArtifacts) {
  const ProcessResult result =
      Run("--policies act --git_commit cafe --git_ref '' --pr_number '' --profile_mode summary");
  ASSERT_EQ(result.exit_code, 0) << result;
  const std::string id = BaseName(Dir("act"));
  EXPECT_THAT(id, MatchesRegex("[0-9]{8}T[0-9]{6}Z__act"));
  EXPECT_EQ(box_.Read(Dir("act") + "/stdout.txt"),
            absl::StrReplaceAll(
                "run\nlerobot-train\n--policy.type=act\n--map={\"a b\": {seed}}\n"
                "--output_dir=DIR/train\n--steps=12\n--eval_freq=0\n--save_checkpoint=false\n"
                "--save_freq=12\n--wandb.enable=false\n--policy.push_to_hub=false\n"
                "--num_workers=0\n--log_freq=1\n--profile_mode=summary\n"
                "--profile_output_dir=DIR/profiling\n",
                {{"DIR", box_.Path(Dir("act"))}}));

  const Json row = Row("act");
  EXPECT_EQ(ParseJson(result.out), row);
  const Json expected = ParseJson(absl::StrReplaceAll(
      R"({"schema_version": 1, "run_id": "ID", "policy": "act", "git_commit": "cafe",
          "git_ref": null, "pr_number": null, "status": "success", "return_code": 0,
          "profile_mode": "summary", "stderr_tail": [],
          "spec": {"steps": 12, "train_args": ["--policy.type=act", "--map={\"a b\": {seed}}"]},
          "step_timing_summary": {"forward_s": {"mean": 0.2}},
          "artifact_paths": {
            "row": "rows/act/ID.json",
            "step_timing_summary": "@/profiling/step_timing_summary.json",
            "stderr": "@/stderr.txt", "stdout": "@/stdout.txt",
            "profiling_files": {
              "profiling/deterministic_forward.json": "@/profiling/deterministic_forward.json",
              "profiling/step_timing_summary.json": "@/profiling/step_timing_summary.json",
              "profiling/torch_tables/cpu time.txt": "@/profiling/torch_tables/cpu time.txt",
              "profiling/torch_traces/step_9.json": "@/profiling/torch_traces/step_9.json"},
            "torch_tables": {"cpu time.txt": "@/profiling/torch_tables/cpu time.txt"},
            "trace_files": {"step_9.json": "@/profiling/torch_traces/step_9.json"}}})",
      {{"ID", id}, {"@", "artifacts/act/" + id}}));
  for (const auto& [key, value] : expected.as_object()) {
    ASSERT_NE(row.Find(key), nullptr) << key;
    EXPECT_EQ(row[key], value) << key;
  }
  EXPECT_GT(row["wall_time_s"].as_number(), 0);
  EXPECT_EQ(row["deterministic_forward"]["output_fingerprint"], Json("abc"));
  EXPECT_EQ(row["artifact_urls"]["torch_tables"]["cpu time.txt"].as_string(),
            "https://huggingface.co/datasets/lerobot/model-profiling-history/resolve/main/"
            "artifacts/act/" +
                id + "/profiling/torch_tables/cpu%20time.txt");
}

TEST_F(Profile, FailureIsRecordedAndTheRestGoOn) {
  const ProcessResult head = box_.Run({"sh", "-c", R"(git init -q &&
      git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first &&
      git rev-parse HEAD)"});
  EXPECT_THAT(Run(""), EndsSaying(1, "[1/2] bad: failed"));
  const Json bad = Row("bad");
  EXPECT_EQ(bad["status"], Json("failed"));
  EXPECT_EQ(bad["return_code"], Json(7));
  EXPECT_EQ(bad["step_timing_summary"], Json(Json::Object()));
  EXPECT_THAT(bad["stderr_tail"].as_array(), SizeIs(20));
  EXPECT_EQ(bad["stderr_tail"].at(0), Json("11"));
  EXPECT_EQ(bad["git_commit"].as_string() + "\n", head.out);
  EXPECT_EQ(Row("act")["status"], Json("success"));
}

TEST_F(Profile, BrokenSummaryIsNamedAndTheRowIsKept) {
  EXPECT_THAT(Run("--policies act --env MEAN=oops"),
              EndsSaying(0, "step_timing_summary.json: not JSON at line 1"));
  EXPECT_EQ(Row("act")["step_timing_summary"], Json(Json::Object()));
}

TEST_F(Profile, SpecMayReplaceTheFixedArguments) {
  box_.Write("own.json",
             "\xEF\xBB\xBF"
             R"({"mine": {"steps": 3.0, "train_args": ["a"],
      "fixed_args": ["{steps}", "{profile_mode}", "{dir}/x"]}})");
  EXPECT_THAT(Run("--spec-file own.json --trainer 'echo \\\r\n go'"),
              EndsSaying(0, "step_timing_summary.json: No such file"));
  EXPECT_EQ(box_.Read(Dir("mine") + "/stdout.txt"),
            "go a 3 trace " + box_.Path(Dir("mine")) + "/x\n");
}

TEST_F(Profile, StopKeepsTheRowsSoFarAndAResumeGivesTheRest) {
  box_.Write(kSpecFile, R"({"a": {"steps": 1, "train_args": []},
      "b": {"steps": 1, "train_args": ["--hang"]}, "c": {"steps": 1, "train_args": []}})");
  const auto profile = box_.Start(Words(Line("--publish")));
  ASSERT_TRUE(Eventually([&] { return box_.Has("hanging"); }));
  profile->Signal(SIGTERM);
  EXPECT_EQ(profile->Wait().exit_code, 143);
  EXPECT_EQ(Row("a")["status"], Json("success"));
  EXPECT_EQ(Row("b")["status"], Json("failed"));
  EXPECT_FALSE(box_.Has(Dir("c") + "/profiling_row.json"));
  EXPECT_FALSE(box_.Has("asked.json"));

  const Json first = Row("a");
  box_.Write(kSpecFile, "since changed");
  ASSERT_EQ(Seedbed("resume last --local-cpus 1").exit_code, 0);
  const ProcessResult whole = Seedbed("profile last --json");
  EXPECT_EQ(whole.exit_code, 0) << whole;
  EXPECT_EQ(ParseJson(whole.out)["rows"], Json(Json::Array{first, Row("b"), Row("c")}));
  EXPECT_EQ(Row("b")["status"], Json("success"));
  EXPECT_EQ(Row("b")["spec"]["train_args"].at(0), Json("--hang"));
  EXPECT_EQ(Row("c")["step_timing_summary"], first["step_timing_summary"]);
}

TEST_F(Profile, CompareShowsTimingsAndWhetherTheOutputDiffers) {
  ASSERT_EQ(Run("--policies act").exit_code, 0);
  const std::string first = Dir("act");
  const ProcessResult slower = Run("--policies act --env MEAN=0.25 --compare " + first);
  EXPECT_THAT(slower.out, ContainsRegex("forward_s.mean +0.2000 +0.2500 +\\+25.0%"));
  EXPECT_THAT(slower.out, HasSubstr("The deterministic output is the same."));

  const std::string second = Dir("act");
  const Json latest =
      ParseJson(Run("--policies act --env OUTPUT=xyz --compare out --json").out)["comparisons"];
  EXPECT_EQ(latest.at(0)["earlier_run_id"], Json(BaseName(second)));
  EXPECT_NEAR(latest.at(0)["timings"]["forward_s.mean"]["change_percent"].as_number(), -20, 1e-9);
  EXPECT_EQ(latest.at(0)["deterministic_output_differs"], Json(true));

  EXPECT_THAT(Seedbed("profile " + Dir("act") + " --compare " + first + "/profiling_row.json").out,
              HasSubstr("The deterministic output differs: output_fingerprint"));
  EXPECT_THAT(Seedbed("profile " + second + " --compare out").out,
              HasSubstr("against " + BaseName(first)));
  EXPECT_THAT(Seedbed("profile " + first + " --compare " + second).out, HasSubstr("the later one"));
  box_.Write("clone/rows/act/copy.json", Row("act").Dump());
  EXPECT_THAT(Seedbed("profile " + Dir("act") + " --compare clone"),
              EndsSaying(0, "no earlier row of act"));
  EXPECT_THAT(Run("--policies bad --compare out"), EndsSaying(1, "no earlier row of bad"));
}

TEST_F(Profile, FailedUploadCanBeTriedAgain) {
  box_.Write("refuse", "");
  EXPECT_THAT(Run("--policies act --publish --pr_number 5 --results_repo lab/times"),
              EndsSaying(1, "to try again: seedbed profile --publish"));
  EXPECT_EQ(Row("act")["publish_status"], Json("failed"));
  EXPECT_THAT(Row("act")["publish_error"].as_string(), HasSubstr("the token was refused"));

  ASSERT_OK(RemoveTree(box_.Path("refuse")));
  box_.Write("answer.json", R"({"pull_request_url": "https://hub.example/discussions/42"})");
  ASSERT_EQ(Seedbed("profile --publish " + Dir("act")).exit_code, 0);
  const Json row = Row("act");
  const std::string path = row["artifact_paths"]["row"].as_string();
  EXPECT_THAT(Uploaded(), testing::AllOf(SizeIs(7), Contains(path)));
  EXPECT_EQ(box_.ReadJson("asked.json")["pull_request"], Json(true));
  EXPECT_EQ(row["publish_status"], Json("success"));
  EXPECT_EQ(row.Find("publish_error"), nullptr);
  EXPECT_EQ(row["publish_pr_number"], Json(42));
  EXPECT_EQ(row["uploaded_paths"][path].as_string(),
            "https://huggingface.co/datasets/lab/times/resolve/refs/pr/42/" + path);
}

TEST_F(Profile, SavedRowGoesOnlyWhereItWasMeantTo) {
  ASSERT_EQ(Run("--policies act --results_repo lab/times").exit_code, 0);
  const std::string publish = "profile --publish " + Dir("act");
  EXPECT_THAT(Seedbed(publish + " --pr_number 5"), EndsSaying(2, "--pr-number is for a new run"));
  box_.Write("copy/row.json", Row("act").Dump());
  EXPECT_THAT(Seedbed("profile --publish copy/row.json"), EndsSaying(2, "no artifacts beside it"));
  EXPECT_FALSE(box_.Has("asked.json"));

  box_.Write("answer.json", "{}");
  EXPECT_THAT(Seedbed(publish + " --results_repo speeds"), EndsSaying(0, "to lab/speeds"));
  EXPECT_THAT(Seedbed(publish + " --hub_org me"), EndsSaying(0, "to me/speeds"));
}

TEST_F(Profile, BadRequestsCreateNothing) {
  using Cases = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [flags, message] :
       Cases{{"--policies acts", "unknown policy 'acts'; the spec has bad, act"},
             {"--policies ../x", "unknown policy"},
             {"--spec-file none.json", "there is no spec file none.json"},
             {"--profile_mode full", "summary or trace"},
             {"--pr_number seven", "whole number"},
             {"--results_repo ../x", "not a repository"},
             {"--trainer ''", "nothing to run; give --trainer"},
             {"--trainer no-such-trainer", "no-such-trainer"},
             {"--trainer missing.py", "there is no script missing.py"},
             {"--output_dir ''", "--output_dir"},
             {"--compare bin", "there is no profiling_row.json under bin"},
             {std::string("--compare ") + kSpecFile, "is not a profiling row"}}) {
    EXPECT_THAT(Run(flags), EndsSaying(2, message)) << flags;
  }
  EXPECT_THAT(Run("--dry-run").out, HasSubstr("act/train_0: uv run lerobot-train"));
  for (const auto& [spec, message] :
       Cases{{"{\n\"a\": ", "specs.json: not JSON at line 2"},
             {"{\u201ca\u201d: 1}", "curly quotes"},
             {"{\"a\": [1,\n  ]}", "a trailing comma"},
             {"// mine\n{}", "a comment"},
             {"[]", "must hold a JSON object"},
             {"{}", "names no policy"},
             {R"({"a": 1})", "policy 'a': it must be an object"},
             {R"({"../x": {"steps": 1, "train_args": []}})", "policy '../x': that name cannot"},
             {R"({"a": {"steps": "1", "train_args": []}})", "\"steps\" must be a whole number"},
             {R"({"a": {"steps": 1, "train_arg": []}})", "did you mean 'train_args'?"},
             {R"({"a": {"steps": 1, "train_args": [8]}})", "must be a list of strings"},
             {R"({"a": {"steps": 1, "train_args": []}, "a": {}})", "is there twice"}}) {
    box_.Write(kSpecFile, spec);
    EXPECT_THAT(Run(""), EndsSaying(2, message)) << spec;
  }
  EXPECT_FALSE(box_.Has("out"));
}

}  // namespace
}  // namespace seedbed
