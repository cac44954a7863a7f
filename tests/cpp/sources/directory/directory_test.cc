#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/scalar.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/wire.h"
#include "scratch.h"
#include "sources/directory/directory_table.h"
#include "sources/directory/listing_id.h"

namespace skipstone::directory {
namespace {

using Ranges = std::vector<prune::RowRange>;

class DirectoryTest : public testing::Test {
 protected:
  // A file of one column.
  void Write(const std::string& name, const std::string& values, const char* column = "id") {
    const auto array = Must(arrow::json::ArrayFromJSONString(arrow::int64(), values));
    const auto schema = arrow::schema({arrow::field(column, arrow::int64())});
    ::parquet::WriterProperties::Builder properties;
    scratch_.WriteParquet("t/" + name, *arrow::Table::Make(schema, {array}), 100, properties);
  }
  // Four files of one row in each of `folders`.
  void WriteFolders(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
      for (const char* name : {"0", "1", "2", "3"}) Write(Concat(folder, name, ".parquet"), "[1]");
    }
  }
  table::TableState::Ptr Open(bool union_by_name = false) {
    return Must(OpenDirectory(
        {.sources = {"t"}, .base = scratch_.root() + "/", .union_by_name = union_by_name},
        operation_));
  }
  std::optional<Ranges> Narrow(const table::TableState& table, const char* sql) {
    const auto filter = Must(filter::Bind({sql}, table.schema()->name_schema()));
    const auto files = Must(table.Narrow(filter, operation_));
    return files ? std::optional(files->ranges()) : std::nullopt;
  }

  Scratch scratch_;
  Operation operation_{Must(Context::Make())};
};

TEST_F(DirectoryTest, FilesComeInPathOrderWithTheirFoldersValues) {
  Write("day=2/a.parquet", "[3]");
  Write("day=1/b.parquet", "[1, 2]");
  scratch_.WriteBytes("t/_SUCCESS");
  const auto table = Open();
  EXPECT_EQ(table->format(), "parquet");
  EXPECT_EQ(table->version(), std::nullopt);
  EXPECT_EQ(table->schema()->arrow_schema()->field_names(),
            (std::vector<std::string>{"id", "day"}));
  ASSERT_EQ(table->num_files(), 2);
  const table::DataFile file = Must(table->File(1, operation_));
  EXPECT_EQ(file.identity.path, "t/day=2/a.parquet");
  EXPECT_TRUE(file.masks.empty());
  ASSERT_EQ(file.constants.size(), 1U);
  EXPECT_EQ(Must(file.constants[0].values->GetScalar(0))->ToString(), "2");
}

TEST_F(DirectoryTest, TheSchemaIsTheFirstFilesUnlessAllAreJoined) {
  Write("a.parquet", "[1]");
  Write("b.parquet", "[2]", "later");
  EXPECT_EQ(Open()->schema()->columns().size(), 1U);
  EXPECT_EQ(operation_.stats().footers_read, 1);
  EXPECT_EQ(Open(/*union_by_name=*/true)->schema()->columns().size(), 2U);
}

TEST_F(DirectoryTest, RowIdsCountOverTheFiles) {
  Write("a.parquet", "[1, 2]");
  Write("b.parquet", "[]");
  Write("c.parquet", "[3]");
  std::vector<std::pair<int64_t, int64_t>> found;
  for (const auto [file, position] :
       Must(Open()->Locate(std::vector<int64_t>{-1, 1, 2, 3}, operation_))) {
    found.emplace_back(file, file < 0 ? 0 : position);
  }
  EXPECT_EQ(found, (decltype(found){{-1, 0}, {0, 1}, {2, 0}, {-1, 0}}));
}

TEST_F(DirectoryTest, SavedIdsHoldWhileTheFilesBeforeThemDo) {
  Write("b.parquet", "[1, 2]");
  const auto table = Open();
  const std::string& saved = table->schema()->listing().id;
  const std::vector<int64_t> ids = {1};
  Write("c.parquet", "[3]");
  EXPECT_EQ(table->num_files(), 1);
  EXPECT_TRUE(CheckListing(*Must(table->Refresh(operation_)), saved, ids, operation_).ok());
  Write("a.parquet", "[0]");
  EXPECT_TRUE(FailsWith(CheckListing(*Open(), saved, ids, operation_), "no longer hold"));
}

TEST_F(DirectoryTest, AFilterNarrowsTheFilesByWholeFolders) {
  WriteFolders({"day=1/", "day=2/", "day=3/", "day=__HIVE_DEFAULT_PARTITION__/"});
  const auto table = Open();
  EXPECT_EQ(Narrow(*table, "day = 2"), (Ranges{{4, 8, true}}));
  EXPECT_EQ(Narrow(*table, "day <> 2 AND id > 0"), (Ranges{{0, 4}, {8, 12}}));
  EXPECT_EQ(Narrow(*table, "day IS NULL OR id = 5"), (Ranges{{0, 12}, {12, 16, true}}));
  EXPECT_EQ(Narrow(*table, "day > 3"), Ranges());
  EXPECT_EQ(Narrow(*table, "id = 2"), std::nullopt);
}

TEST_F(DirectoryTest, ATravelledStateTouchesNoFile) {
  WriteFolders({"day=1/", "day=2/"});
  const auto table = Open();
  io::WireWriter out("test");
  table->Write(out);
  const std::string bytes = Must(out.Finish());
  std::filesystem::remove_all(scratch_.root() + "/t");
  io::WireReader in = Must(io::WireReader::Open("test", bytes));
  const auto copy = Must(ReadDirectory(in));
  EXPECT_TRUE(copy->schema()->name_schema().Equals(table->schema()->name_schema(), true));
  EXPECT_EQ(copy->identity(7), table->identity(7));
  EXPECT_EQ(Narrow(*copy, "day = 2"), (Ranges{{4, 8, true}}));
}

}  // namespace
}  // namespace skipstone::directory
