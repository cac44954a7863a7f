#include "sources/ducklake/sql/database.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <limits>

#include "check.h"

namespace skipstone::sql {
namespace {

// An empty file is an empty SQLite database.
class SqliteTest : public testing::Test {
 protected:
  void SetUp() override { std::ofstream{path_}.flush(); }
  void TearDown() override { std::filesystem::remove(path_); }

  void Write(const std::string& statement) {
    Transaction transaction = Must(database_.BeginWrite());
    Must(transaction.Execute(statement));
    Must(transaction.Commit());
  }
  int64_t Count(const std::string& table) {
    return Must(Must(database_.BeginRead()).Select({{"count(*)"}}, table)).Int(0, 0);
  }

  const std::string path_ = Concat(testing::TempDir(), "skipstone-sql-", getpid(), ".db");
  const Database database_ = Must(Database::Parse("sqlite:" + path_));
};

TEST_F(SqliteTest, ValuesAndNamesStayText) {
  const std::string name = "t\"; DROP TABLE x; --";
  const std::string text("it's $1 \0 \"", 11);
  const int64_t least = std::numeric_limits<int64_t>::min();
  Write("CREATE TABLE " + QuoteIdentifier(name) + " (n BIGINT, \"a\"\"b\" VARCHAR)");
  Transaction transaction = Must(database_.BeginWrite());
  const std::vector<SqlValue> values = {least, text, {}, "", 3, {}};
  Must(transaction.Insert(name, {"n", "a\"b"}, values));
  EXPECT_TRUE(Must(transaction.HasTable(name)));
  EXPECT_FALSE(Must(transaction.HasTable("t")));

  const SqlRows rows = Must(transaction.Select({{"n"}, {QuoteIdentifier("a\"b"), SqlType::kText}},
                                               QuoteIdentifier(name)));
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows.Int(0, 0), least);
  EXPECT_EQ(rows.Text(0, 1), text);
  EXPECT_TRUE(rows.IsNull(1, 0));
  EXPECT_EQ(rows.TextOrNull(1, 1), "");
  EXPECT_EQ(rows.TextOrNull(2, 1), std::nullopt);
}

TEST_F(SqliteTest, ParametersGoByNumberAndManyRowsKeepTheirNulls) {
  Write("CREATE TABLE t (n BIGINT, m BIGINT)");
  Transaction transaction = Must(database_.BeginWrite());
  std::vector<SqlValue> values;
  for (int64_t i = 999; i >= 0; --i)
    values.insert(values.end(), {i, i % 97 == 0 ? SqlValue() : -i});
  Must(transaction.Insert("t", {"n", "m"}, values));
  const SqlRows rows =
      Must(Must(transaction.Select({{"n"}, {"m"}}, "t WHERE n < $2 AND n >= $1", {10, 990}))
               .SortedBy(0));
  ASSERT_EQ(rows.size(), 980);
  for (int64_t i = 10; i < 990; ++i) EXPECT_EQ(rows.Int(i - 10, 1, 1), i % 97 == 0 ? 1 : -i);
}

TEST_F(SqliteTest, OnlyACommitWrites) {
  Write("CREATE TABLE t (n BIGINT)");
  Must(Must(database_.BeginWrite()).Execute("INSERT INTO t VALUES (1)"));
  EXPECT_TRUE(
      FailsWith(Must(database_.BeginRead()).Execute("INSERT INTO t VALUES (1)"), "readonly"));
  EXPECT_EQ(Count("t"), 0);
  Write("INSERT INTO t VALUES (1)");
  EXPECT_EQ(Count("t"), 1);
}

TEST_F(SqliteTest, NeitherAWrongTypeNorAMissingColumnIsMisread) {
  Write("CREATE TABLE t AS SELECT 'seven' AS n");
  Transaction transaction = Must(database_.BeginRead());
  EXPECT_TRUE(
      FailsWith(transaction.Select({{"n"}}, "t"), "n holds a value that is not an integer"));
  const auto missing = transaction.Select({{QuoteIdentifier("gone"), SqlType::kText}}, "t");
  // Newer releases of SQLite put the name in quotes.
  EXPECT_TRUE(FailsWith(missing, path_ + ": no such column: gone") ||
              FailsWith(missing, path_ + ": no such column: \"gone\""));
  EXPECT_EQ(KindOf(missing.status()), ErrorKind::kCatalog);
}

TEST_F(SqliteTest, AMissingFileIsNotCreated) {
  std::filesystem::remove(path_);
  EXPECT_TRUE(FailsWith(database_.BeginWrite(), "No such file"));
  EXPECT_FALSE(std::filesystem::exists(path_));
}

TEST(SqlRows, AreCastAndChecked) {
  arrow::BooleanBuilder flags;
  arrow::StringBuilder texts;
  Must(flags.Append(true));
  Must(texts.Append("text"));
  const auto batch =
      arrow::RecordBatch::Make(arrow::schema({{"flag", arrow::boolean()}, {"text", arrow::utf8()}}),
                               1, {Must(flags.Finish()), Must(texts.Finish())});
  const std::vector<SqlType> types = {SqlType::kInteger, SqlType::kText};
  const SqlRows rows = Must(SqlRows::Conform(*batch, types));
  EXPECT_EQ(rows.Int(0, 0), 1);
  EXPECT_EQ(rows.Text(0, 1), "text");
  EXPECT_TRUE(FailsWith(SqlRows::Conform(*batch, {types.data(), 1}), "gave 2 columns, not 1"));
}

// Parse() connects to nothing.
TEST(Address, KeepsNoPassword) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"postgres:host=h password=hush dbname=d", "postgres:dbname=d host=h"},
      {"postgres:password = 'hush \\' x' user='a b'", "postgres:user='a b'"},
      {"postgres:host=h sslpassword=hush", "postgres:host=h"},
      {"postgres:postgresql://u:hush@h:5/d", "postgres:user=u dbname=d host=h port=5"},
      {"postgresql://u@h/d?password=hush", "postgres:user=u dbname=d host=h"},
      {"postgres://u:hu%40sh@h", "postgres:user=u host=h"},
  };
  for (const auto& [address, name] : cases) {
    EXPECT_EQ(Must(Database::Parse(address)).name(), name) << address;
    EXPECT_EQ(Must(Database::Parse(name)).name(), name);
  }
}

TEST(Address, IsRefusedWithoutBeingQuoted) {
  for (const char* address :
       {"postgres:password=my hush", "postgres:password='hush", "postgresql://u:hush%@h",
        "postgresql://u:x@hush@h", "postgresql://u:x/hush@h/d", "mysql:password=hush",
        "postgre:password=hush", "host=h password=hush", "md:lake?token=hush"}) {
    const Status status = Database::Parse(address).status();
    ASSERT_FALSE(status.ok()) << address;
    EXPECT_EQ(status.message().find("hush"), std::string::npos) << status;
  }
}

}  // namespace
}  // namespace skipstone::sql
