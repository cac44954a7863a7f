#include <arrow/util/string.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/display.h"
#include "base/error.h"
#include "skipstone/text.h"

namespace skipstone {
namespace {

using Lines = std::vector<std::string>;

std::string Joined(const Lines& parts, std::string_view between = "\n") {
  return arrow::internal::JoinStrings(parts, between);
}

std::string WithNotes(Lines lines, const Lines& notes) {
  for (const std::string& note : notes) lines.push_back("note: " + Escaped(note));
  return Joined(lines);
}

}  // namespace

std::string ToString(const Stats& stats) {
  std::string files = Counted(stats.data_files_opened, "data file");
  if (stats.delete_files_opened != 0) {
    files += " and " + Counted(stats.delete_files_opened, "delete file");
  }
  const std::string manifests =
      stats.manifests_read > 0 ? Counted(stats.manifests_read, "manifest") + ", " : "";
  return Concat("opened ", files, "; read ", manifests, Counted(stats.footers_read, "footer"),
                " and ", Counted(stats.pages_read, "page"), ", ", SizeText(stats.bytes_read),
                " in ", Counted(stats.read_calls, "call"),
                stats.bytes_written > 0 ? "; wrote " + SizeText(stats.bytes_written) : "");
}

std::string ToString(const IndexCoverage& coverage) {
  return Concat(KindName(coverage.kind), " on ", Escaped(coverage.column), " covers ",
                GroupDigits(coverage.files_covered), " of ", Counted(coverage.files_total, "file"));
}

std::vector<StripRun::Kind> StripCells(std::span<const StripRun> strip, int count) {
  using Kind = StripRun::Kind;
  std::vector<Kind> kinds(std::max(count, 0), Kind::kSkipped);
  double start = 0;
  for (const StripRun& run : strip) {
    const double end = start + run.share * count;
    // The sum of the shares is not exact, and must not spill into the next cell.
    const double first = std::min(std::floor(start + 1e-9), count - 1.0);
    const double last = std::max(std::ceil(end - 1e-9), first + 1);
    for (int cell = 0; cell < count && run.kind != Kind::kSkipped; ++cell) {
      if (cell >= first && cell < last && kinds[cell] != Kind::kRead) kinds[cell] = run.kind;
    }
    start = end;
  }
  return kinds;
}

std::string ToString(const Explanation& explanation) {
  std::vector<Lines> rows = {{"level", "evidence", "total", "skipped", "kept", "fully matched"}};
  for (const ExplainLevel& level : explanation.levels) {
    rows.push_back({level.unit, Escaped(level.evidence), GroupDigits(level.total),
                    GroupDigits(level.skipped), GroupDigits(level.total - level.skipped),
                    GroupDigits(level.fully_matched)});
  }
  Lines lines = explanation.levels.empty() ? Lines() : Aligned(rows, 2);
  if (!explanation.strip.empty()) {
    std::string marks;
    for (const StripRun::Kind kind : StripCells(explanation.strip, 72)) {
      marks += std::string_view(".+#")[static_cast<size_t>(kind)];
    }
    lines.push_back(Concat("[", marks, "]"));
    lines.emplace_back(" . skipped  # fully matched  + partly read");
  }
  lines.push_back(Concat("left to read: ", Counted(explanation.rows_to_read, "row"), " (",
                         GroupDigits(explanation.rows_fully_matched),
                         " need no filtering), at most ", SizeText(explanation.bytes_to_read),
                         " of ", SizeText(explanation.bytes_in_files)));
  for (const IndexCoverage& each : explanation.coverage)
    lines.push_back("index: " + ToString(each));
  return WithNotes(std::move(lines), explanation.notes);
}

std::string ToString(const Lie& lie) {
  return Escaped(Concat(lie.path, ", ", lie.zone, ": by the ", lie.evidence,
                        lie.claimed_all ? " every row" : " no row",
                        " matches, but the true count is ", GroupDigits(lie.matching_rows), " of ",
                        GroupDigits(lie.rows)));
}

std::string ToString(const Verification& verification) {
  std::string lies;
  for (const Lie& lie : verification.lies) lies += ToString(lie) + "\n";
  return Concat(
      lies, verification.ok() ? "ok: " : "WRONG: ", Counted(verification.rows_with_skipping, "row"),
      " with skipping, ", GroupDigits(verification.rows_without_skipping), " without; ",
      Counted(verification.zones_checked, "zone"), " checked");
}

std::string ToString(const TableInfo& info) {
  const auto list = [](const Lines& names) { return Escaped(Joined(names, ", ")); };
  std::vector<Lines> rows = {
      {"files", Concat(GroupDigits(info.files), " (", SizeText(info.bytes), ")")},
      {"rows", GroupDigits(info.rows)},
      {"row groups", GroupDigits(info.row_groups)},
      {"  with a page index", GroupDigits(info.row_groups_with_page_index)},
      {"  with a Bloom filter", GroupDigits(info.row_groups_with_bloom_filter)},
      {"partitioned by", info.partition_columns.empty() ? "nothing" : list(info.partition_columns)},
      {"codecs", list(info.codecs)},
      {"written by", list(info.writers)},
  };
  for (const IndexCoverage& each : info.coverage) rows.push_back({"index", ToString(each)});
  return WithNotes(Aligned(rows, 2), info.notes);
}

std::string ToString(const WriteResult& result) {
  if (result.already_committed) {
    return Concat("snapshot ", result.snapshot_id, " has this commit id; nothing was written");
  }
  if (result.dry_run) {
    return Concat("dry run at snapshot ", result.snapshot_id, ": would replace ",
                  Counted(result.files_removed, "file"), " by about ", result.files_added);
  }
  Lines done;
  for (const auto& [verb, count, noun] : {std::tuple("inserted ", result.rows_inserted, "row"),
                                          std::tuple("updated ", result.rows_updated, "row"),
                                          std::tuple("deleted ", result.rows_deleted, "row"),
                                          std::tuple("added ", result.files_added, "file"),
                                          std::tuple("removed ", result.files_removed, "file")}) {
    if (count != 0) done.push_back(verb + Counted(count, noun));
  }
  return Concat("snapshot ", result.snapshot_id, ": ",
                done.empty() ? "no row or file changed" : Joined(done, ", "));
}

std::string ToString(std::span<const GraphStep> steps) {
  const bool ran = !steps.empty() && steps[0].rows >= 0;
  std::vector<Lines> rows = {{"step", "lookup", "estimate", "reached", "rows"}};
  for (const GraphStep& step : steps) {
    Lines lookups;
    for (const auto& [variable, how] : step.lookups) lookups.push_back(variable + ": " + how);
    rows.push_back({Escaped(step.description), Escaped(Joined(lookups, "; ")),
                    GroupDigits(step.estimated_rows), GroupDigits(step.rows_reached),
                    GroupDigits(step.rows)});
  }
  for (Lines& row : rows) row.resize(ran ? 5 : 3);
  return Joined(Aligned(rows, 2));
}

}  // namespace skipstone
