#include "scan/zone_answers.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "table/opened_file.h"
#include "types/array_writer.h"

namespace skipstone::scan {
namespace {

using prune::Evidence;

bool HasFacts(const Evidence& evidence, int64_t part, uint8_t facts) {
  const uint8_t given = evidence.domain == types::Domain::kFloat ? 0 : Evidence::kNoNaNs;
  return ((evidence.facts[part] | given) & facts) == facts;
}

types::ValueView BoundOf(const Evidence& evidence, int64_t part, bool max) {
  const auto of = [&](const auto& bounds) -> const auto& {
    return (max ? bounds.max : bounds.min)[part];
  };
  if (evidence.domain == types::Domain::kInteger) return of(evidence.integers);
  if (evidence.domain == types::Domain::kFloat) return of(evidence.floats);
  return std::string_view(of(evidence.bytes));
}

// Whether a bound can be given out as a value. A zero does not tell its sign.
bool IsValueOf(const types::ValueView& bound, const arrow::DataType& type) {
  const types::ValueType values = types::ValueTypeOf(type);
  if (const auto* const integer = std::get_if<types::Int128>(&bound)) {
    return *integer >= values.lowest && *integer <= values.highest;
  }
  if (const auto* const number = std::get_if<double>(&bound)) return *number != 0;
  const auto bytes = std::get<std::string_view>(bound);
  const int width = types::StorageOf(type).byte_width();
  if (width > 0) return std::ssize(bytes) == width;
  arrow::util::InitializeUTF8();
  return values.kind != types::ValueKind::kString || arrow::util::ValidateUTF8(bytes);
}

}  // namespace

bool ZoneAnswers::CanServe(const plan::Aggregation& aggregation) {
  using enum ops::AggregateKind;
  const plan::Query& query = *aggregation.query;
  const auto has_bounds = [&](int column) {
    return types::DomainOf(*query.columns[column].type) != types::Domain::kNone;
  };
  const auto adds = [](const ops::Aggregate& a) {
    return a.kind == kSum || a.kind == kAverage || a.kind == kAverageTime;
  };
  // A query without columns opens no file that it can count, as it is.
  return query.options.skip && !query.output.empty() &&
         std::ranges::all_of(query.output, has_bounds) &&
         std::ranges::none_of(aggregation.grouping.aggregates, adds);
}

ZoneAnswers::ZoneAnswers(const plan::Aggregation& aggregation, Operation& operation,
                         Consume consume)
    : query_(*aggregation.query),
      operation_(operation),
      consume_(std::move(consume)),
      needs_(aggregation.num_inputs()) {
  std::vector<int> constants;
  for (int i = 0; i < std::ssize(aggregation.values); ++i) {
    const expr::BoundExpr& value = *aggregation.values[i];
    if (i < aggregation.grouping.num_keys || value.is_call())
      expr::CollectColumns(value, constants);
  }
  for (const int column : constants) {
    if (column < std::ssize(needs_)) needs_[column].constant = true;
  }
  for (const ops::Aggregate& aggregate : aggregation.grouping.aggregates) {
    if (aggregate.column < 0 || !aggregation.values[aggregate.column]->is_column()) continue;
    Need& need = needs_[aggregation.values[aggregate.column]->column];
    need.min |= aggregate.kind == ops::AggregateKind::kMinimum;
    need.max |= aggregate.kind == ops::AggregateKind::kMaximum;
    if (aggregate.kind == ops::AggregateKind::kCount) {
      (aggregate.distinct ? need.constant : need.nullness) = true;
    }
  }
}

const expr::ColumnPath& ZoneAnswers::input(size_t index) const {
  return query_.columns[query_.output[index]];
}

void ZoneAnswers::Prove(const std::shared_ptr<const Evidence>& evidence, Zone& zone) const {
  const arrow::DataType& type = *input(zone.proofs.size()).type;
  if (!evidence || evidence->domain != types::DomainOf(type)) return;
  const int64_t part = evidence->FirstPart(zone.index);
  if (evidence->FirstPart(zone.index + 1) != part + 1) return;
  const auto has = [&](uint8_t facts) { return HasFacts(*evidence, part, facts); };
  const Need& need = needs_[zone.proofs.size()];
  if (!has(Evidence::kAllNull)) {
    if ((need.nullness || need.constant) && !has(Evidence::kNoNulls)) return;
    if (need.constant || need.min || need.max) {
      // NaN is in no bound, and is above all else.
      if (!has(Evidence::kHasBounds)) return;
      if ((need.constant || need.max) && !has(Evidence::kNoNaNs)) return;
      const types::ValueView min = BoundOf(*evidence, part, false);
      const types::ValueView max = BoundOf(*evidence, part, true);
      const bool constant = min == max && has(Evidence::kNoNulls | Evidence::kNoNaNs);
      const bool exact = zone.whole && has(Evidence::kExactBounds);
      if (!constant && (need.constant || !exact)) return;
      if (!IsValueOf(min, type) || !IsValueOf(max, type)) return;
    }
  }
  zone.proofs.push_back({evidence, part});
}

// An input that is only counted gets zeros or empty text.
Result<expr::Vector> ZoneAnswers::TwoRowsEach(std::span<const Zone> zones, size_t index) const {
  const Need& need = needs_[index];
  const int64_t rows = 2 * std::ssize(zones);
  const auto fill = [&](auto& writer, const auto& put) {
    for (int64_t row = 0; row < rows; ++row) {
      const auto& [evidence, part] = zones[row / 2].proofs[index];
      std::optional<types::ValueView> value;
      if (HasFacts(*evidence, part, Evidence::kAllNull)) {
        writer.SetNull(row);
      } else if (need.constant || need.min || need.max) {
        value = BoundOf(*evidence, part, row % 2 == 1);
      }
      ARROW_RETURN_NOT_OK(put(row, value));
    }
    return Status::OK();
  };
  const TypePtr type = expr::MakeColumn(0, input(index).type)->type;
  const TypePtr storage = types::WithoutExtension(type);
  ArrayPtr array;
  if (arrow::is_fixed_width(storage->id())) {
    ARROW_ASSIGN_OR_RAISE(auto writer, types::FixedWriter::Make(storage, rows));
    ARROW_RETURN_NOT_OK(fill(writer, [&](int64_t row, const auto& value) {
      if (value) writer.SetValue(row, *value);
      return Status::OK();
    }));
    array = writer.Finish();
  } else {
    ARROW_ASSIGN_OR_RAISE(auto writer, types::BytesWriter::Make(arrow::binary(), rows));
    ARROW_RETURN_NOT_OK(fill(writer, [&](int64_t /*row*/, const auto& value) {
      if (value) writer.Append(std::get<std::string_view>(*value));
      return writer.EndRow();
    }));
    ARROW_ASSIGN_OR_RAISE(array, writer.Finish());
    ARROW_ASSIGN_OR_RAISE(array, types::CastExactly(array, storage));
  }
  return expr::Vector::Flat(types::WithType(array, type));
}

Status ZoneAnswers::Answer(std::span<const Zone> zones) {
  if (zones.empty()) return Status::OK();
  std::vector<expr::Vector> inputs(needs_.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(inputs[i], TwoRowsEach(zones, i));
  }
  std::vector<int64_t> repeats;
  for (const Zone& zone : zones) repeats.insert(repeats.end(), {1, zone.rows - 1});
  const std::scoped_lock lock(mutex_);
  return consume_(inputs, repeats);
}

Status ZoneAnswers::TakeFiles(const table::TableState& table, std::span<prune::Verdict> verdicts) {
  std::vector<Zone> zones;
  for (int64_t file = 0; file < std::ssize(verdicts); ++file) {
    if (verdicts[file] == prune::Verdict::kAll) zones.push_back({.index = file});
  }
  for (size_t i = 0; i < needs_.size() && !zones.empty(); ++i) {
    for (const table::EvidenceSource* source : table.own_evidence()) {
      std::vector<int64_t> files;
      for (const Zone& zone : zones) {
        if (zone.proofs.size() == i) files.push_back(zone.index);
      }
      if (files.empty() || !input(i).keys.empty()) break;
      ARROW_ASSIGN_OR_RAISE(const auto evidence, source->FileEvidence(input(i), files, operation_));
      for (Zone& zone : zones) {
        if (zone.proofs.size() == i) Prove(evidence, zone);
      }
    }
    std::erase_if(zones, [&](const Zone& zone) { return zone.proofs.size() == i; });
  }
  ARROW_RETURN_NOT_OK(
      operation_.ParallelFor(runtime::Pool::kIo, std::ssize(zones), 0, [&](int64_t i) {
        ARROW_ASSIGN_OR_RAISE(const table::DataFile file, table.File(zones[i].index, operation_));
        zones[i].rows = file.picked ? std::ssize(file.picked->positions) : file.live_rows;
        return Status::OK();
      }));
  std::erase_if(zones, [](const Zone& zone) { return zone.rows <= 0; });
  for (const Zone& zone : zones) verdicts[zone.index] = prune::Verdict::kNone;
  return Answer(zones);
}

Status ZoneAnswers::TakeGroups(plan::FilePlan& plan) {
  const auto count = static_cast<int>(plan.groups.size());
  std::vector<Zone> zones;
  for (int index = 0; index < count; ++index) {
    const plan::GroupPlan& group = plan.groups[index];
    if (group.verdict == prune::Verdict::kAll && group.rows > 0)
      zones.push_back({index, group.rows});
  }
  if (zones.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto file, table::OpenedFile::Open(*query_.table, plan.file,
                                                                 query_.columns, operation_));
  for (Zone& zone : zones) zone.whole = zone.rows == file->row_groups()[zone.index].num_rows;
  for (size_t i = 0; i < needs_.size() && !zones.empty(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto evidence, file->GroupEvidence(query_.output[i], 0, count));
    for (Zone& zone : zones) Prove(evidence, zone);
    std::erase_if(zones, [&](const Zone& zone) { return zone.proofs.size() == i; });
  }
  for (const Zone& zone : zones) plan.groups[zone.index].wanted = 0;
  return Answer(zones);
}

}  // namespace skipstone::scan
