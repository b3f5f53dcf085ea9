// Binding of input fields and kept columns. An ambiguous input is refused, and
// the flags that the error suggests select each interpretation.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "re2/re2.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

// One move from its goal as 2x8, and unsolvable as 4x4.
const std::string kWideBoard = "1 2 3 4 5 6 7 0 9 10 11 12 13 14 15 8";

class BindingTest : public testing::Test, protected Shell {
 protected:
  // Returns the answers of `solve ARGUMENTS` on one line, or the error.
  std::string SolveToLine(std::string_view arguments) {
    const ShellResult run = Shell::Run(absl::StrCat(
        "solvemill solve -q --to judge ", arguments, " | paste -s -d ,"));
    return run.exit_code == 0 || run.exit_code == 4
               ? run.out.substr(0, run.out.size() - 1)
               : run.err;
  }

  // Expects `solve ARGUMENTS` to fail, reruns it with each group of flags that
  // the error suggests, and returns the answers of each rerun.
  std::vector<std::string> SolveWithSuggestions(std::string_view arguments) {
    const ShellResult failed_run =
        Shell::Run(absl::StrCat("solvemill solve -q --to judge ", arguments));
    EXPECT_THAT(failed_run.exit_code, testing::AnyOf(2, 3)) << failed_run;
    static const RE2 flags_pattern(
        R"((?:give|,) ((?:--[a-z-]+ (?:'[^']*'|[^ ,\n]+) ?)+))");
    std::string_view message = failed_run.err;
    std::vector<std::string> answers;
    for (std::string suggestion;
         RE2::FindAndConsume(&message, flags_pattern, &suggestion);)
      answers.push_back(SolveToLine(absl::StrCat(arguments, " ", suggestion)));
    return answers;
  }
};

TEST_F(BindingTest, AnUnboundBoardColumnIsAmbiguousInEveryFormat) {
  Write("in.csv", "tiles,Goal State\n123456780,123456708\n");
  Write("in.jsonl", R"({"puzzle":{"tiles":"123456780"},"goal":"123456708"})");
  Write("nested.jsonl",
        R"({"tiles":"123456780","meta":{"end":[1,2,3,4,5,6,7,0,8]}})");
  Write("unnamed.csv", "tiles,\n123456780,123456708\n");
  RunForStdout(
      "for f in parquet arrow; do solvemill convert -q in.csv --column "
      "goal=none -o in.$f; done");
  for (const char* name : {"in.csv", "<in.csv", "in.jsonl", "nested.jsonl",
                           "unnamed.csv", "in.parquet", "in.arrow"})
    EXPECT_THAT(SolveWithSuggestions(name), ElementsAre("1", "0")) << name;
  EXPECT_THAT(RunForStderr(3, "solvemill solve in.csv --keep all"),
              HasSubstr("--column 'goal=Goal State'"));
}

TEST_F(BindingTest, APossibleGoalIsFoundAfterRowsThatLackIt) {
  Write("in.csv", "tiles,end\n123456708,\n123456780,123456708\n");
  RunForStdout(R"(yes '{"tiles":"123456708"}' | head -n 2000 >in.jsonl
         echo '{"tiles":"123456780","end":"123456708"}' >>in.jsonl
         solvemill convert -q in.csv --column goal=none -o in.parquet)");
  EXPECT_THAT(SolveWithSuggestions("in.csv"), ElementsAre("1,1", "1,0"));
  EXPECT_THAT(SolveWithSuggestions("in.parquet"), ElementsAre("1,1", "1,0"));
  EXPECT_THAT(SolveWithSuggestions("in.jsonl"),
              ElementsAre(EndsWith("1,1"), EndsWith("1,0")));
}

TEST_F(BindingTest, OrdinaryColumnsNeedNoFlag) {
  Write("in.csv",
        "March boards,,,,,\n"
        "tiles,,history,height,cols,moves\n"
        "103425786,0,\"[3,1,4,1,5,9,2,6,5]\",180,3,1230\n");
  EXPECT_EQ(SolveToLine("in.csv"), "3");
}

TEST_F(BindingTest, AnUnboundNonSquareShapeIsAmbiguous) {
  Write("both.csv", "rows,cols,tiles\n2,8," + kWideBoard + "\n");
  Write("height.csv", "tiles,board_height\n" + kWideBoard + ",2\n");
  Write("text.csv", "tiles,kind\n" + kWideBoard + ",2x8\n");
  Write("nested.jsonl",
        R"({"width":8,"puzzle":{"tiles":")" + kWideBoard + "\"}}");
  RunForStdout("mkdir width=8; echo " + kWideBoard +
               " | solvemill convert -q --problem puzzle --board 4x4 -o "
               "width=8/in.binpb");
  for (const char* name : {"both.csv", "height.csv", "text.csv", "nested.jsonl",
                           "width=8/in.binpb"})
    EXPECT_THAT(SolveWithSuggestions(name), ElementsAre("1", "-1")) << name;
}

TEST_F(BindingTest, AFlatFieldBesideANestedProblemIsAmbiguous) {
  Write("in.jsonl", R"({"hide_and_seek":{"start":5},"target":17})");
  EXPECT_THAT(SolveWithSuggestions("in.jsonl"), ElementsAre("2", "invalid"));
}

TEST_F(BindingTest, BoardsUnderOtherNamesAreNotSolvedAsNumbers) {
  Write("pair.csv", "start,target\n123056478,123456780\n");
  EXPECT_THAT(SolveWithSuggestions("pair.csv --problem puzzle"),
              ElementsAre("3"));
  EXPECT_THAT(SolveWithSuggestions("pair.csv"), ElementsAre("3", "400302"));
  Write("one.csv", "board\n1 0 3 4 2 5 7 8 6\n");
  Write("cells.csv", "0,1,2,3,cost\n1,2,0,3,7\n");
  EXPECT_THAT(SolveWithSuggestions("one.csv"), ElementsAre("3"));
  EXPECT_THAT(SolveWithSuggestions("cells.csv --problem puzzle"),
              ElementsAre("1"));
}

TEST_F(BindingTest, TwoBoardsAreFoundBesideOtherProblemsColumns) {
  for (const std::string_view name : {"puzzle", "Size", "Width"}) {
    Write("in.csv",
          absl::StrCat("start,target,", name, "\n123056478,123456780,\n"));
    EXPECT_THAT(SolveWithSuggestions("in.csv"), ElementsAre("3", "400302"))
        << name;
  }
  for (const std::string_view header : {"board,target", "start,goal"}) {
    Write("in.csv", absl::StrCat(header, "\n123056478,123456780\n"));
    EXPECT_THAT(SolveWithSuggestions("in.csv"), ElementsAre("3")) << header;
  }
}

TEST_F(BindingTest, GoalsAndShapesAreFoundInOtherNotations) {
  Write("float.csv", "tiles,goal_state\n123456780,123456708.0\n");
  EXPECT_THAT(SolveToLine("float.csv"), HasSubstr("--column goal=goal_state"));
  Write("cells.csv", "c0,c1,c2,c3,g0,g1,g2,g3\n1,2,3,0,1,2,0,3\n");
  EXPECT_THAT(SolveWithSuggestions("cells.csv --column tiles=c0..c3"),
              ElementsAre("1", "0"));
  Write("shape.csv", "tiles,shape\n" + kWideBoard + ",\"(2, 8)\"\n");
  EXPECT_THAT(SolveWithSuggestions("shape.csv"), ElementsAre("1", "-1"));
  Write("joined.csv",
        "index,problem,status,error,tiles,width,goal,goal_state\n"
        "0,PROBLEM_PUZZLE,STATUS_SOLVED,,123456780,0,[],123456708\n");
  EXPECT_THAT(SolveWithSuggestions("joined.csv"), ElementsAre("1", "0"));
}

TEST_F(BindingTest, AnOutputSolvesAgainWithoutTheDisambiguatingFlags) {
  const std::string pair = "start,target\n123056478,123456780\n";
  const std::pair<std::string, std::string_view> cases[] = {
      {pair, "--column tiles=start --column goal=target"},
      {pair, "--problem hide-and-seek"},
      {"tiles,size\n123456708,3\n", "--problem puzzle"},
      {"tiles,next\n123456708,123456708\n", "--goal blank-last"},
      {"tiles,goal\n123456708,123456708\n", "--column goal=none"},
      {"tiles,rows\n" + kWideBoard + ",2\n", "--column width=none"},
      {"tiles,rows\n" + kWideBoard + ",2\n", "--board 4x4"}};
  for (const auto& [content, flags] : cases) {
    Write("in.csv", content);
    const std::string expected = SolveToLine(absl::StrCat("in.csv ", flags));
    for (const std::string_view output :
         {"out.csv", "out.jsonl", "out.parquet"}) {
      RunForStdout(absl::StrCat("solvemill solve -q in.csv --keep all ", flags,
                                " -o ", output));
      EXPECT_EQ(SolveToLine(output), expected) << flags << " " << output;
    }
  }
}

TEST_F(BindingTest, AKeptBoardHasItsGoalAfterAMergeAndBelowAnIgnoredKey) {
  Write("in.csv", "tiles,goal\n123456780,123456708\n");
  RunForStdout(
      "solvemill solve -q in.csv --keep all -o part.csv; solvemill merge -q "
      "part.csv --count 1 --keep tiles -o merged.csv; mkdir -p "
      "in/goal=123456708");
  EXPECT_EQ(SolveToLine("merged.csv"), "1");
  Write("in/goal=123456708/a.csv", "tiles\n123456780\n");
  RunForStdout("solvemill solve -q in --column goal=none --keep all -o out/");
  EXPECT_EQ(SolveToLine("out"), "0");
}

TEST_F(BindingTest, AJsonKeyHasOneRoleAndMayBeInAnyPart) {
  const std::string row_without_goal =
      "{\"tiles\":\"123456780\",\"G\":\"x\"}\n";
  const std::string row_with_goal =
      "{\"tiles\":\"123456780\",\"g\":\"123456708\",\"G\":\"x\",\"m\":{\"a\":1}"
      "}\n";
  Write("both.jsonl", row_with_goal + row_without_goal);
  EXPECT_EQ(SolveToLine("both.jsonl --column goal=g"), "1,0");
  RunForStdout("mkdir in");
  Write("in/a.jsonl", "{\"tiles\":\"123456780\"}\n");
  Write("in/b.jsonl", row_with_goal);
  EXPECT_EQ(SolveToLine("in --column goal=g"), "0,1");
  RunForStdout("solvemill solve -q in --column goal=g -o out/");
  EXPECT_THAT(RunForStdout("solvemill solve -q in --column goal=g --keep m.a"),
              EndsWith("\"m.a\":1}\n"));
  for (const std::string_view flags : {"", "-o bad/", "-o bad/ --keep-going"}) {
    const ShellResult run = Shell::Run(absl::StrCat(
        "solvemill solve in --goal snail --column goal=zz ", flags));
    EXPECT_EQ(run.exit_code, 2) << run;
    EXPECT_THAT(run.err, HasSubstr("zz\""));
  }
  EXPECT_THAT(
      Shell::Run("solvemill solve in --goal snail --keep m.a -o a.parquet").err,
      HasSubstr("cannot keep the number at \"m.a\""));
  EXPECT_THAT(
      Shell::Run("solvemill solve in --goal snail --keep m.zz,x=m.zz").err,
      HasSubstr("has no column \"m.zz\""));
  Write("range.jsonl", "{\"tiles\":\"123456780\"}\n" + row_with_goal);
  RunForStdout(
      "solvemill solve -q range.jsonl --range 0:22 --first-index 0 --column "
      "goal=g --keep all");
}

TEST_F(BindingTest, TheBoardFlagSetsTheShapeInEveryFormat) {
  Write("in.csv", "tiles\n" + kWideBoard + "\n");
  for (const std::string format : {"csv", "jsonl", "binpb", "parquet"})
    EXPECT_EQ(RunForStdout("solvemill convert -q in.csv --to " + format +
                           " | solvemill solve -q --board 2x8 --to judge"),
              "1\n");
  Write("own.csv", "tiles\n1 2 3 4/5 6 7 8/9 10 11 0/13 14 15 12\n123456708\n");
  EXPECT_EQ(SolveToLine("own.csv --board 2x8"), "1,invalid");
  RunForStdout("mkdir -p ds/width=8; cp in.csv ds/width=8/");
  EXPECT_EQ(SolveToLine("ds/width=8/in.csv"), "1");
  EXPECT_EQ(SolveToLine("ds/width=8"), "1");
}

TEST_F(BindingTest, AFlagThatCannotApplyIsAUsageError) {
  Write("in.jsonl", "{\"start\":5,\"target\":17}\n");
  Write("in.txt", "5 17\n");
  RunForStdout(
      "solvemill solve -q in.jsonl -o out.binpb; solvemill convert -q in.jsonl "
      "-o in.binpb");
  for (const auto& [command, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"solve in.jsonl --column goal=g", "has no column \"g\""},
           {"solve --column goal=g <in.jsonl", "has no column \"g\""},
           {"solve in.jsonl --column id=start.x", "has no column \"start.x\""},
           {"solve in.binpb --column id=name", "has no column \"name\""},
           {"solve in.jsonl --problem puzzle --column start=target",
            "puzzle has no field start"},
           {"solve in.jsonl --csv-escape backslash", "only to CSV"},
           {"solve in.jsonl --effort 3", "only with --bounds"},
           {"solve in.txt --problem hide-and-seek --board 3x3",
            "--board does not apply"},
           {"stats out.binpb --board 3x3", "only to instances"},
           {"convert in.jsonl --bounds", "only to results"},
           {"generate --problem puzzle --count 1 --column tiles=a",
            "only with --exclude"},
           {"check in.jsonl out.binpb --answers-column answer=a",
            "has no column \"a\""}})
    EXPECT_THAT(RunForStderr(2, "solvemill " + command), HasSubstr(message));
}

TEST_F(BindingTest, NameMatchingIgnoresCaseSpacesAndSeparators) {
  Write("in.csv", "_id,Ti-les,GO_AL\u00A0\nx,123456780,123456708\n");
  EXPECT_THAT(RunForStdout("solvemill solve -q in.csv --to jsonl"),
              AllOf(HasSubstr(R"("id":null)"), HasSubstr(R"("answer":1,)")));
}

TEST_F(BindingTest, APathSelectsStructFieldsAndListElements) {
  Write("in.jsonl", R"({"a":{"B":[{"c":"123456708"},{"tiles":"103425786"}]}})");
  EXPECT_EQ(SolveToLine("in.jsonl --column tiles=a.b.0.c --goal blank-last"),
            "1");
  EXPECT_EQ(SolveToLine("in.jsonl --column puzzle=a.b.1"), "3");
  EXPECT_THAT(
      RunForStdout("solvemill solve -q in.jsonl --column puzzle=a.b.1 --keep "
                   "c=a.B.0.c --goal blank-last"),
      HasSubstr(R"("c":"123456708")"));
}

TEST_F(BindingTest, UnquotedNullMarkersAreAbsentExceptInIdsAndKeptCells) {
  Write("in.csv",
        "id|tiles|goal|note\nNA|103425786|NA|NULL\nb|103425786|\\N|\nc|"
        "103425786|\"NA\"|\n");
  EXPECT_EQ(SolveToLine("in.csv"), "3,3,invalid");
  EXPECT_THAT(Shell::Run("solvemill solve in.csv --keep note").out,
              AllOf(HasSubstr(R"("id":"NA")"), HasSubstr(R"("note":"NULL")")));
}

TEST_F(BindingTest, ADataRowAboveTheHeaderIsAnError) {
  Write("in.csv", "Games,,\na,5,17\nid,start,target\nx,1,100\n");
  EXPECT_THAT(RunForStderr(3, "solvemill solve in.csv"),
              HasSubstr("line 2 has a value in the column \"start\", but is "
                        "above the header in line 3"));
}

TEST_F(BindingTest, AmbiguousJudgeTextIsAnError) {
  Write("pandas.txt", "0,1,2,3,4,5,6,7,8\n1,2,3,4,5,6,7,0,8\n");
  Write("games.csv", "0,1\n5,17\n");
  Write("pairs.txt", "123456708\n413725086 123456780\n");
  Write("wide.txt", "0 1 3\n4 2 5\n");
  Write("header.txt", "start,target\n5,17\n");
  EXPECT_THAT(SolveWithSuggestions("pandas.txt --problem puzzle"),
              ElementsAre("1", "22,1"));
  EXPECT_THAT(SolveWithSuggestions("games.csv --problem hide-and-seek"),
              ElementsAre("2", "1,2"));
  EXPECT_THAT(SolveWithSuggestions("pairs.txt --problem puzzle"),
              ElementsAre("1,6,0"));
  EXPECT_THAT(SolveWithSuggestions("header.txt --problem hide-and-seek"),
              ElementsAre("2"));
  EXPECT_THAT(
      RunForStderr(3, "solvemill solve wide.txt --problem puzzle --board 3x2"),
      HasSubstr("give --board 2x3"));
  EXPECT_EQ(SolveToLine("wide.txt --problem puzzle --board 2x3"), "3");
}

TEST_F(BindingTest, AnErrorDoesNotSuggestFromIfFromCsvIsGiven) {
  for (const char* text :
       {"a b\n5 17\n", "5,17\nfive,17\n", "from,to\n5,17\n"}) {
    Write("in.dat", text);
    EXPECT_THAT(
        RunForStderr(
            3, "solvemill solve in.dat --from csv --problem hide-and-seek"),
        Not(HasSubstr("--from")))
        << text;
  }
}

TEST_F(BindingTest, KeepAllPreservesEveryColumnAndWhitespace) {
  Write("in.csv",
        "id,start,target,answer,input_answer,Note,note,\na,5,17,9,8, x "
        ",007,-5\n");
  EXPECT_THAT(
      RunForStdout("solvemill solve -q in.csv --keep all --to csv"),
      EndsWith(
          R"("start","target","input_answer","input_input_answer","Note","input_note","column7")"
          "\n"
          R"(0,"a","PROBLEM_HIDE_AND_SEEK","STATUS_SOLVED",2,,,5,17,"9","8"," x ","007","-5")"
          "\n"));
  Write("twice.csv", "start,target,a,a\n5,17,1,2\n");
  EXPECT_THAT(RunForStderr(3, "solvemill solve twice.csv --keep all"),
              HasSubstr("\"a\", which is given twice"));
  Write("latin.csv", "start,target,a\n5,17,\xE9\n");
  EXPECT_THAT(RunForStderr(3, "solvemill solve latin.csv --keep all"),
              HasSubstr("cannot keep the column \"a\""));
}

TEST_F(BindingTest, KeepAllFindsALateKeyOrFails) {
  RunForStdout(R"(yes '{"tiles":"123456708"}' | head -n 20000 >in.jsonl
         echo '{"tiles":"123456780","goal":"123456708","late":7}' >>in.jsonl)");
  const std::string last_row =
      R"("goal":[1,2,3,4,5,6,7,0,8],"late":7,"width":0})";
  EXPECT_THAT(
      RunForStdout("solvemill solve -q in.jsonl --keep all | tail -n 1"),
      HasSubstr(last_row));
  EXPECT_THAT(
      RunForStderr(3, "cat in.jsonl | solvemill solve --keep all >/dev/null"),
      HasSubstr("give --keep all,late"));
  EXPECT_THAT(
      RunForStdout(
          "cat in.jsonl | solvemill solve -q --keep all,late | tail -n 1"),
      AllOf(HasSubstr(R"("late":7)"), HasSubstr(R"("goal":[1,2,)")));
}

TEST_F(BindingTest, OneOutputHasTheUnionOfItsInputsColumns) {
  RunForStdout(R"(touch a.jsonl
         echo '{"start":5,"target":17,"n":7,"x":0.5}' | solvemill convert -q -o b.parquet
         printf 'start,target,Shop\n5,4,north\n' >c.csv
         echo '{"start":5,"target":5,"shop":"south"}' >d.jsonl)");
  EXPECT_EQ(RunForStdout(
                "solvemill solve -q a.jsonl b.parquet c.csv d.jsonl --keep all "
                "--to parquet |"
                "solvemill convert -q --kind results --keep n,x,shop | cut -d "
                ", -f 8-"),
            R"("n":7,"x":0.5,"shop":null})"
            "\n"
            R"("n":null,"x":null,"shop":"north"})"
            "\n"
            R"("n":null,"x":null,"shop":"south"})"
            "\n");
}

TEST_F(BindingTest, AKeptBoardIsNullInAnInvalidRow) {
  Write("in.csv", "tiles,goal\n123456708,oops\n123456788,\n");
  EXPECT_EQ(
      Shell::Run(
          "solvemill solve in.csv --keep tiles | grep -o '\"tiles\":.*' | uniq")
          .out,
      R"("tiles":null,"width":null,"goal":null})"
      "\n");
}

TEST_F(BindingTest, ConvertAndMergeKeepOtherColumns) {
  Write("in.jsonl", "{\"start\":5,\"target\":17,\"answer\":2}\n");
  EXPECT_THAT(RunForStdout("solvemill convert -q in.jsonl"),
              EndsWith("\"sharks\":null,\"answer\":2}\n"));
  EXPECT_THAT(RunForStdout("solvemill convert -q in.jsonl --keep none"),
              EndsWith("\"sharks\":null}\n"));
  EXPECT_THAT(RunForStdout("solvemill solve -q in.jsonl --keep label=answer -o "
                           "part.csv; solvemill merge -q part.csv --count 1"),
              EndsWith("\"label\":\"2\"}\n"));
}

TEST_F(BindingTest, APartitionKeyIsWrittenUnlessTheOutputsPathHasIt) {
  RunForStdout("mkdir -p in/day=1/status=new");
  Write("in/day=1/status=new/a.jsonl", "{\"start\":5,\"target\":17}\n");
  Write("in/day=1/status=new/a.jsonl~", "{");
  EXPECT_THAT(
      RunForStdout("solvemill solve -q in/day=1 --keep all -o out/; cat "
                   "out/input_status=new/a.jsonl"),
      EndsWith("\"target\":17,\"day\":\"1\"}\n"));
  EXPECT_THAT(RunForStdout("solvemill check -q in/day=1 out"),
              HasSubstr("optimal"));
}

TEST_F(BindingTest, ALongJsonLineIsRefusedAtItsLimit) {
  EXPECT_THAT(
      RunForStderr(
          3,
          R"({ printf '{"id":"'; head -c 100M /dev/zero | tr '\0' a  && touch read_all; } 2>/dev/null | solvemill solve)"),
      HasSubstr("over the limit of 16 MiB"));
  EXPECT_FALSE(HasFile("read_all"));
}

}  // namespace
}  // namespace solvemill
