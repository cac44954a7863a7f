// No verdict contradicts the rows, for random data, filters and evidence.
#include <array>

#include "check.h"
#include "prune/sample_zones.h"

namespace skipstone::prune {
namespace {

class RandomSql {
 public:
  explicit RandomSql(std::mt19937& random) : random_(random) {}

  std::string Expression(int depth) {
    if (depth == 0) return Leaf();
    const std::string left = "(" + Expression(depth - 1) + ")";
    if (random_() % 4 == 0) return "NOT " + left + Pick({"", "", " IS NULL", " IS TRUE"});
    const std::string join = Pick({" AND ", " AND ", " OR ", " OR ", " = "});
    return left + join + "(" + Expression(static_cast<int>(random_() % depth)) + ")";
  }

 private:
  using Words = std::vector<std::string>;

  std::string Pick(const Words& words) { return words[random_() % words.size()]; }

  // A value of the same family as `columns`, which no sample row makes fail.
  std::string Computed(const Words& columns) {
    if (columns[0] == "s") return Pick({"upper(s)", "(c || 'b')", "coalesce(s, c)", "s[1]"});
    if (columns[0] == "day") {
      return Pick({"ts::DATE", "(day + 1)", "date_trunc('day', ts)", "(ts - INTERVAL 1 DAY)"});
    }
    return Pick({"(i::INT + 1)", "(2 - d)", "(f * 2)", "floor(m)", "(u // 2)", "(p.x * -1)",
                 "TRY_CAST(d AS INT)", "(i % 2)", "abs(d)", "coalesce(i, 7)", "(d + f)",
                 "(1 / d)"});
  }

  std::string Leaf() {
    static const std::array<std::pair<Words, Words>, 3> kFamilies = {{
        {{"i", "u", "f", "d", "m", "w", "b", "p.x"},
         {"-1", "0", "0.1", "1e-1", "1", "2", "2.5", "3", "7", "200", "'nan'::DOUBLE",
          "'inf'::FLOAT", "NULL"}},
        {{"s", "c"}, {"''", "'a'", "'aa'", "'ab'", "'b'", "'é'", "NULL"}},
        {{"day", "ts"}, {"'1970-01-01'", "'1970-01-01 00:00:00.0005'", "'1970-01-02'", "NULL"}},
    }};
    const auto& [columns, literals] = kFamilies[random_() % 5 % 3];
    const std::string column = random_() % 4 == 0 ? Computed(columns) : Pick(columns);
    const std::string relation =
        Pick({" = ", " <> ", " < ", " <= ", " > ", " >= ", " IS DISTINCT FROM "});
    const Words values = {Pick(literals), Pick(literals), Pick(literals)};
    const std::string like = Pick({"a%", "a_", "%b", "ab", "a%b", "%", "é%"});
    return Pick({column + relation + values[0], column + relation + values[0],
                 column + relation + Pick(columns), column + " IS NULL", "p IS NULL",
                 column + " IN (" + values[0] + "," + values[1] + "," + values[2] + ")",
                 column + " BETWEEN " + values[0] + " AND " + values[1], "s LIKE '" + like + "'"});
  }

  std::mt19937& random_;
};

TEST(Property, VerdictsAgreeWithRows) {
  std::mt19937 random(1);
  RandomSql sql(random);
  std::map<Verdict, int> seen;
  int zones = 0;
  for (int table = 0; table < 20; ++table) {
    const filter::BatchPtr batch = SampleRows(random, table == 0 ? 300 : 20);
    for (int i = 0; i < 100; ++i) {
      const std::string text = sql.Expression(i % 4);
      SCOPED_TRACE(text);
      const filter::BoundFilter filter = Must(filter::Bind({text}, *batch->schema()));
      EXPECT_EQ(Must(filter::MatchRows(filter, *batch)),
                Must(filter::EvaluatedRows({text}, *batch)));
      for (const Verdict verdict : Must(CheckedVerdicts(filter, *batch, random))) {
        ++seen[verdict];
        ++zones;
      }
    }
  }
  EXPECT_GT(seen[Verdict::kNone], zones / 4);
  EXPECT_GT(seen[Verdict::kAll], zones / 8);
}

TEST(Property, SelectedRowsAgreeWithRows) {
  std::mt19937 random(2);
  RandomSql sql(random);
  const filter::BatchPtr batch = SampleRows(random, 15);
  std::map<Verdict, int> seen;
  for (int i = 0; i < 500; ++i) {
    const std::string text = sql.Expression(i % 3);
    const filter::BoundFilter filter = Must(filter::Bind({text}, *batch->schema()));
    std::vector<ZonedEvidence> pages;
    for (int column = 0; column < std::ssize(filter.columns); ++column) {
      const int64_t rows = 1 + static_cast<int64_t>(random() % 6);
      pages.push_back(
          {column, {}, Summarize(*filter::ColumnAt(*batch, filter.columns[column]), rows)});
      for (int64_t row = 0; row < batch->num_rows(); row += rows) {
        pages.back().first_rows.push_back(row);
      }
    }
    std::vector<Verdict> verdicts(batch->num_rows(), Verdict::kNone);
    const RowSelection selection = SelectRows(filter, pages, batch->num_rows());
    for (const RowRange& range : selection.ranges()) {
      std::fill_n(verdicts.begin() + range.begin, range.size(),
                  range.matched ? Verdict::kAll : Verdict::kSome);
    }
    const std::string matches = Must(filter::MatchRows(filter, *batch));
    for (size_t row = 0; row < verdicts.size(); ++row) {
      ASSERT_TRUE(IsTrueOf(verdicts[row], matches.substr(row, 1))) << text << ", row " << row;
      ++seen[verdicts[row]];
    }
  }
  EXPECT_GT(seen[Verdict::kNone], seen[Verdict::kSome]);
  EXPECT_GT(seen[Verdict::kAll], seen[Verdict::kSome] / 4);
}

}  // namespace
}  // namespace skipstone::prune
