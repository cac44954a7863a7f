#include "graph/run/variable_reader.h"

#include <algorithm>
#include <utility>

#include "graph/run/chunk.h"
#include "graph/store/stored_values.h"
#include "graph/values/arrays.h"
#include "types/cast.h"

namespace skipstone::graph {

Result<std::shared_ptr<VariableReader>> VariableReader::Make(
    const QuerySources& sources, const CypherType& type,
    std::span<const Variable* const> properties, const Filter& filter) {
  std::shared_ptr<VariableReader> reader(new VariableReader(sources, type.tables));
  for (size_t i = 0; i < type.tables.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(
        reader->readers_.emplace_back(),
        ElementReader::Make(sources.tables[type.tables[i]], *sources.loaded[type.tables[i]],
                            reader->FetchedColumns(i, properties), filter, sources.lookup,
                            sources.operation.runtime().budget));
  }
  return reader;
}

bool VariableReader::IsFetched(const QuerySources& sources, const Variable& property) {
  const std::vector<int>& tables = property.operands[0].type.tables;
  for (size_t i = 0; i < tables.size(); ++i) {
    const int column = property.columns[i];
    if (column >= 0 && !sources.tables[tables[i]].IsNodeKey(column)) return true;
  }
  return false;
}

std::vector<int> VariableReader::FetchedColumns(size_t table,
                                                std::span<const Variable* const> properties) const {
  std::vector<int> columns;
  for (const Variable* property : properties) {
    const int column = property->columns[table];
    if (column >= 0 && !sources_.tables[tables_[table]].IsNodeKey(column))
      AddAll({column}, columns);
  }
  return columns;
}

bool VariableReader::has_columns() const {
  return std::ranges::any_of(readers_, &ElementReader::has_columns);
}

bool VariableReader::takes() const { return std::ranges::any_of(readers_, &ElementReader::takes); }

bool VariableReader::can_test() const {
  return std::ranges::all_of(readers_, &ElementReader::can_test);
}

bool VariableReader::Holds(std::span<const Variable* const> properties) const {
  for (size_t i = 0; i < readers_.size(); ++i) {
    const std::vector<int> columns = FetchedColumns(i, properties);
    if (!columns.empty() && !readers_[i]->Holds(columns)) return false;
  }
  return true;
}

double VariableReader::ShareOf(size_t table) const {
  int64_t total = 0;
  for (const int each : tables_) total += sources_.loaded[each]->size + 1;
  return static_cast<double>(sources_.loaded[tables_[table]]->size + 1) /
         static_cast<double>(total);
}

Status VariableReader::Expect(double rows, double requests) {
  for (size_t i = 0; i < readers_.size(); ++i) {
    ARROW_RETURN_NOT_OK(readers_[i]->Expect(rows * ShareOf(i), requests, sources_.operation));
  }
  return Status::OK();
}

namespace {

void AddLookupReport(const std::string& report, std::string& all) {
  if (!report.empty() && report != all) all += (all.empty() ? "" : "; ") + report;
}

}  // namespace

std::string VariableReader::Report() const {
  std::string all;
  for (const auto& reader : readers_) AddLookupReport(reader->Report(), all);
  return all;
}

Result<std::string> VariableReader::Forecast(double rows, double requests) {
  std::string all;
  for (size_t i = 0; i < readers_.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const std::string forecast,
                          readers_[i]->Forecast(rows * ShareOf(i), requests, sources_.operation));
    AddLookupReport(forecast, all);
  }
  return all;
}

Result<const std::vector<ElementId>*> VariableReader::Select() {
  if (!selected_) {
    std::vector<ElementId> ids;
    for (size_t i = 0; i < readers_.size(); ++i) {
      ARROW_RETURN_NOT_OK(readers_[i]->Select(FirstOf(tables_[i]), ids, sources_.operation));
    }
    selected_ = std::move(ids);
  }
  return &*selected_;
}

std::vector<VariableReader::Part> VariableReader::Split(std::span<const ElementId> ids) const {
  std::vector<Part> parts;
  if (tables_.size() == 1 && !ids.empty()) {
    // One pass is enough unless there is a null, which is of no table.
    std::vector<uint64_t> numbers(ids.size());
    const ElementId first = FirstOf(tables_[0]);
    uint64_t all = 0;
    for (size_t row = 0; row < ids.size(); ++row) {
      numbers[row] = ids[row] ^ first;
      all |= numbers[row];
    }
    if (TableOf(all) == 0) {
      parts.push_back({.table = 0, .numbers = std::move(numbers)});
      return parts;
    }
  }
  for (size_t i = 0; i < tables_.size(); ++i) {
    const auto is_here = [table = tables_[i]](ElementId id) { return TableOf(id) == table; };
    const auto count = static_cast<size_t>(std::ranges::count_if(ids, is_here));
    if (count == 0) continue;
    Part& part = parts.emplace_back(Part{.table = i, .numbers = std::vector<uint64_t>(count)});
    if (count == ids.size()) {
      std::ranges::transform(ids, part.numbers.begin(), [](ElementId id) { return NumberOf(id); });
      break;
    }
    part.rows.reserve(count);
    for (uint32_t row = 0; row < ids.size(); ++row) {
      if (!is_here(ids[row])) continue;
      part.numbers[part.rows.size()] = NumberOf(ids[row]);
      part.rows.push_back(row);
    }
  }
  return parts;
}

Result<std::vector<uint32_t>> VariableReader::Test(std::span<const ElementId> ids) const {
  std::vector<uint8_t> passed;
  for (const Part& part : Split(ids)) {
    ARROW_ASSIGN_OR_RAISE(auto flags, readers_[part.table]->Test(part.numbers, sources_.operation));
    if (part.rows.empty()) {
      passed = std::move(flags);
      break;
    }
    passed.resize(ids.size());
    for (size_t i = 0; i < part.rows.size(); ++i) passed[part.rows[i]] = flags[i];
  }
  std::vector<uint32_t> rows;
  AddPositions(passed, uint32_t{0}, rows);
  return rows;
}

Result<expr::Vector> VariableReader::Read(const Variable& property, Part& part) const {
  const GraphTable& table = sources_.tables[tables_[part.table]];
  const int column = property.columns[part.table];
  expr::Vector values;
  if (table.IsNodeKey(column)) {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr keys,
                          sources_.loaded[tables_[part.table]]->KeysOf(part.numbers));
    values = expr::Vector::Flat(std::move(keys));
  } else {
    const ElementReader& reader = *readers_[part.table];
    if (!part.stored.store) {
      ARROW_ASSIGN_OR_RAISE(part.stored, reader.Fetch(part.numbers, sources_.operation));
    }
    const auto& [store, slots] = part.stored;
    if (property.only_nulls)
      return StoredNulls(*store, reader.PlaceOf(column), slots).Map(expr::Vector::Flat);
    ARROW_ASSIGN_OR_RAISE(values, StoredVector(*store, reader.PlaceOf(column), slots));
  }
  if (property.kind == Variable::Kind::kEndNode) {
    const int end = table.ends[property.end];
    ARROW_ASSIGN_OR_RAISE(auto nodes, sources_.loaded[end]->FindNodes(values));
    for (ElementId& node : nodes) node |= FirstOf(end);
    return VectorOfIds(std::move(nodes));
  }
  if (values.type()->Equals(*property.type.arrow)) return values;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr flat, values.Flatten());
  return types::Cast(flat, property.type.arrow, types::CastPolicy::kSql).Map(expr::Vector::Flat);
}

Result<expr::Vector> VariableReader::Read(const Variable& property, std::span<Part> parts,
                                          int64_t rows) const {
  std::vector<expr::Vector> pieces;
  std::vector<int32_t> positions;
  int32_t next = 0;
  for (Part& part : parts) {
    if (property.columns[part.table] < 0) continue;
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), Read(property, part));
    if (part.rows.empty()) return std::move(pieces.back());
    positions.resize(rows, -1);
    for (const uint32_t row : part.rows) positions[row] = next++;
  }
  if (pieces.empty()) return types::MakeNulls(property.type.arrow, rows).Map(expr::Vector::Flat);
  ARROW_ASSIGN_OR_RAISE(const expr::Vector all, Join(pieces));
  return PickOrNull(all, std::move(positions));
}

}  // namespace skipstone::graph
