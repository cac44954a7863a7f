#include "plan/packer.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace skipstone::plan {
namespace {

// One letter per row group of 10 bytes: n(one), s(ome) or a(ll).
FilePlan FileOf(std::string_view verdicts) {
  FilePlan file{.file = std::make_shared<table::DataFile>()};
  for (const char letter : verdicts) {
    const prune::Verdict verdict = letter == 'a' ? prune::Verdict::kAll : prune::Verdict::kSome;
    file.groups.push_back(letter == 'n'
                              ? GroupPlan{.verdict = prune::Verdict::kNone}
                              : GroupPlan{.verdict = verdict, .rows = 5, .wanted = 5, .bytes = 10});
  }
  return file;
}

std::string Runs(std::string_view verdicts, int64_t target) {
  std::string runs;
  for (const Piece& piece : Coalesce(FileOf(verdicts), target)) {
    runs += std::to_string(piece.first_group) +
            std::string(piece.num_groups, piece.matched ? 'a' : 's') + " ";
  }
  return runs;
}

TEST(Coalesce, StopsAtGapsChangesOfVerdictAndTheTarget) {
  EXPECT_EQ(Runs("sss", 100), "0sss ");
  EXPECT_EQ(Runs("ssnss", 100), "0ss 3ss ");
  EXPECT_EQ(Runs("saas", 100), "0s 1aa 3s ");
  EXPECT_EQ(Runs("aaaaa", 20), "0aa 2aa 4a ");
  EXPECT_EQ(Runs("ss", 1), "0s 1s ");
  EXPECT_EQ(Runs("nn", 100), "");
}

TEST(Packer, FillsTasksUpToTheTargetAndLosesNothing) {
  for (const bool ordered : {false, true}) {
    std::mt19937 random(1);
    Packer packer(100, ordered);
    std::vector<const table::DataFile*> files;
    int64_t bytes = 0;
    for (int i = 0; i < 500; ++i) {
      const FilePlan file = FileOf(std::string(1 + (random() % 7), 's'));
      files.push_back(file.file.get());
      bytes += 10 * std::ssize(file.groups);
      packer.Add(file);
    }
    std::vector<ReadTask> tasks = packer.TakeClosed();
    EXPECT_GT(tasks.size(), 150U) << "tasks leave before the input ends";
    packer.Flush();
    for (ReadTask& task : packer.TakeClosed()) tasks.push_back(std::move(task));

    std::vector<const table::DataFile*> packed;
    for (const ReadTask& task : tasks) {
      EXPECT_LE(task.bytes, 100);
      for (const Piece& piece : task.pieces) packed.push_back(piece.file.get());
    }
    EXPECT_TRUE(ordered ? packed == files : std::ranges::is_permutation(packed, files));
    EXPECT_GE(bytes / std::ssize(tasks), ordered ? 75 : 95);
  }
}

}  // namespace
}  // namespace skipstone::plan
