#include "plan/query.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "base/text.h"
#include "expr/bind.h"
#include "expr/sql/parser.h"
#include "io/wire.h"
#include "plan/filter_wire.h"
#include "table/column_source.h"
#include "table/file_columns.h"

namespace skipstone::plan {
namespace {

const table::Column* FindRefused(const table::Column& column) {
  if (!column.refusal.empty()) return &column;
  for (const table::Column& child : column.children) {
    if (const table::Column* refused = FindRefused(child)) return refused;
  }
  return nullptr;
}

Status CheckColumn(const table::TableSchema& table, const filter::ColumnPath& path) {
  if (table.meta_column(path.indices[0])) return Status::OK();
  const table::Column* column = &table.columns()[path.indices[0]];
  for (size_t i = 1; i < path.indices.size() && column->refusal.empty(); ++i) {
    column = &column->children[path.indices[i]];
  }
  const table::Column* const refused = FindRefused(*column);
  return refused == nullptr ? Status::OK() : Error(ErrorKind::kSchema, refused->refusal);
}

// A column that is really called "*" wins, as one called "rowid" does.
bool IsStar(const table::TableSchema& table, const std::string& name) {
  return name == "*" && table.arrow_schema()->GetAllFieldIndices(name).empty();
}

Status AddDefaultColumns(const table::TableSchema& table, std::vector<filter::ColumnPath>& paths) {
  if (table.rules().shows_meta_columns) {
    for (const std::string_view name : {"snapshot_id", "rowid"}) {
      ARROW_ASSIGN_OR_RAISE(filter::ColumnPath path, filter::FindColumn(table.name_schema(), name));
      if (!table.meta_column(path.indices[0])) {
        ARROW_ASSIGN_OR_RAISE(path, filter::FindColumn(table.name_schema(), Concat("_", name)));
      }
      if (table.meta_column(path.indices[0])) paths.push_back(std::move(path));
    }
  }
  for (int i = 0; i < std::ssize(table.columns()); ++i) {
    const arrow::Field& field = *table.columns()[i].field;
    paths.push_back({{i}, field.name(), field.type()});
  }
  return Status::OK();
}

Result<std::vector<filter::ColumnPath>> OutputColumns(const table::TableSchema& table,
                                                      const ScanOptions& options) {
  std::vector<filter::ColumnPath> paths;
  if (!options.columns) {
    ARROW_RETURN_NOT_OK(AddDefaultColumns(table, paths));
    return paths;
  }
  for (const std::string& name : *options.columns) {
    if (IsStar(table, name)) {
      ARROW_RETURN_NOT_OK(AddDefaultColumns(table, paths));
    } else {
      ARROW_ASSIGN_OR_RAISE(paths.emplace_back(), filter::FindColumn(table.name_schema(), name));
    }
  }
  return paths;
}

// REQUIRES: the query has its table and its filter.
void SetOutput(std::vector<filter::ColumnPath> wanted, Query& query) {
  query.columns = query.filter.columns;
  std::map<filter::ColumnPath::Id, int> known;
  for (const filter::ColumnPath& column : query.columns) known.emplace(column.id(), known.size());
  arrow::FieldVector fields;
  for (filter::ColumnPath& path : wanted) {
    fields.push_back(FieldOf(*query.table, path));
    const auto [entry, is_new] = known.emplace(path.id(), known.size());
    query.output.push_back(entry->second);
    if (is_new) query.columns.push_back(std::move(path));
  }
  query.schema = arrow::schema(std::move(fields));
}

// REQUIRES: the query's output is the projection's inputs.
void SetProjection(Projection projection, Query& query) {
  query.schema = arrow::schema(projection.fields);
  query.projection = std::make_shared<Projection>(std::move(projection));
}

Result<Expr> ParseComputed(const ComputedColumn& column) {
  return expr::ParseSql(column.sql, "expression");
}

Result<Projection> Project(const table::TableSchema& table,
                           const std::vector<filter::ColumnPath>& columns,
                           const ScanOptions& options) {
  ProjectionBuilder builder(table, options.where.params);
  std::set<std::string_view> names;
  for (const filter::ColumnPath& column : columns) {
    builder.Add(column);
    names.insert(column.name);
  }
  for (const ComputedColumn& column : options.computed) {
    if (!names.insert(column.name).second) {
      return Error(ErrorKind::kArgument, "two columns are called \"", column.name, "\"");
    }
    ARROW_ASSIGN_OR_RAISE(const Expr value, ParseComputed(column));
    ARROW_RETURN_NOT_OK(builder.Add(column.name, value));
  }
  return std::move(builder).Finish();
}

// REQUIRES: the query has all else.
Status SetOrder(Query& query) {
  const auto aliases = [&](std::string_view name) { return query.ExprOf(name); };
  ARROW_ASSIGN_OR_RAISE(
      query.order, SortColumn::Parse(query.options.order_by, query.table->name_schema(), aliases));
  if (query.options.ordered && !query.order.empty()) {
    return Error(ErrorKind::kArgument, "give either order_by or ordered, which means file order");
  }
  ARROW_ASSIGN_OR_RAISE(Projection keys, query.SortKeys());
  for (const auto& key : keys.fields) {
    if (types::ValueTypeOf(*key->type()).kind != types::ValueKind::kOther) continue;
    return Error(ErrorKind::kArgument, "order_by: ", key->name(), " is ", *key->type(),
                 ", which has no order");
  }
  return query.WithOutput(std::move(keys))->CheckReadable();
}

// Most metadata describes the whole set of columns. That of pandas also holds for some of them, and
// without it a nullable integer column would reach pandas as floats. But if it says that the labels
// are numbers or tuples, pyarrow would fail to make one of a name such as `rowid`.
std::shared_ptr<const arrow::KeyValueMetadata> MetadataOfSomeColumns(const arrow::Schema& schema) {
  const int index = schema.metadata() ? schema.metadata()->FindKey("pandas") : -1;
  if (index < 0) return nullptr;
  const std::string& json = schema.metadata()->value(index);
  const size_t start = std::min(json.find("\"column_indexes\""), json.size());
  const auto labels = std::string_view(json).substr(start, json.find(']', start) - start);
  const size_t type = labels.find("\"pandas_type\"");
  const bool are_text = type == labels.rfind("\"pandas_type\"") &&
                        (type == labels.npos || labels.find("\"unicode\"", type) != labels.npos);
  return are_text ? arrow::key_value_metadata({"pandas"}, {json}) : nullptr;
}

bool HasRowId(const table::TableSchema& table, std::span<const filter::ColumnPath> columns) {
  return std::ranges::any_of(columns, [&](const filter::ColumnPath& column) {
    return table.meta_column(column.indices[0]) == table::MetaColumn::kRowId;
  });
}

}  // namespace

Result<std::shared_ptr<const Query>> Query::Make(std::shared_ptr<const table::TableSchema> table,
                                                 ScanOptions options) {
  if (options.limit && *options.limit < 0) {
    return Error(ErrorKind::kArgument, "limit is ", *options.limit, "; it cannot be negative");
  }
  auto query = std::make_shared<Query>();
  if (!options.where.empty() || !options.computed.empty() || !options.order_by.empty()) {
    expr::FixNow(options.where.params);
  }
  ARROW_ASSIGN_OR_RAISE(query->filter,
                        filter::Bind(options.where, table->name_schema(), VariantsOf(*table)));
  ARROW_ASSIGN_OR_RAISE(std::vector<filter::ColumnPath> wanted, OutputColumns(*table, options));
  query->table = std::move(table);
  const auto is_star = [&](const std::string& name) { return IsStar(*query->table, name); };
  query->wants_all_columns = !options.columns || std::ranges::any_of(*options.columns, is_star);
  const std::shared_ptr<arrow::Schema>& whole = query->table->arrow_schema();
  if (!options.computed.empty()) {
    ARROW_ASSIGN_OR_RAISE(Projection projection, Project(*query->table, wanted, options));
    SetOutput(projection.inputs, *query);
    SetProjection(std::move(projection), *query);
  } else {
    SetOutput(std::move(wanted), *query);
    if (!options.columns && !query->table->rules().shows_meta_columns) {
      query->schema = whole;
    } else if (auto metadata = MetadataOfSomeColumns(*whole)) {
      query->schema = query->schema->WithMetadata(metadata);
    }
  }
  // A count needs no column that it does not name. The others are refused when they are read.
  if (options.columns) ARROW_RETURN_NOT_OK(query->CheckReadable());
  for (const filter::ColumnPath& column : query->filter.columns) {
    ARROW_RETURN_NOT_OK(CheckColumn(*query->table, column));
  }
  query->options = std::move(options);
  if (!query->options.order_by.empty()) ARROW_RETURN_NOT_OK(SetOrder(*query));
  return query;
}

std::shared_ptr<const Query> Query::WithoutOutput() const {
  const auto query = std::make_shared<Query>(Query{.table = table,
                                                   .options = options,
                                                   .filter = filter,
                                                   .columns = filter.columns,
                                                   .schema = arrow::schema(arrow::FieldVector())});
  query->options.columns.emplace();
  query->options.ordered = false;
  query->options.order_by.clear();
  query->options.computed.clear();
  return query;
}

std::shared_ptr<const Query> Query::WithOutput(std::vector<filter::ColumnPath> wanted) const {
  const auto query =
      std::make_shared<Query>(Query{.table = table,
                                    .options = {.skip = options.skip, .decoder = options.decoder},
                                    .filter = filter});
  const auto is_real_column = [&](const filter::ColumnPath& path) {
    return path.indices.size() == 1 && path.indices[0] != table::kPositionIndex &&
           !table->meta_column(path.indices[0]);
  };
  query->wants_all_columns = wants_all_columns && std::ranges::count_if(wanted, is_real_column) >=
                                                      std::ssize(table->columns());
  SetOutput(std::move(wanted), *query);
  return query;
}

std::shared_ptr<const Query> Query::WithOutput(Projection wanted) const {
  const auto query = std::make_shared<Query>(*WithOutput(wanted.inputs));
  SetProjection(std::move(wanted), *query);
  return query;
}

std::shared_ptr<const Query> Query::WithMoreOutput(
    const std::vector<filter::ColumnPath>& more) const {
  if (projection) {
    Projection wider = *projection;
    for (const filter::ColumnPath& column : more) wider.Add(*table, column);
    return WithOutput(std::move(wider));
  }
  std::vector<filter::ColumnPath> wanted;
  wanted.reserve(output.size() + more.size());
  for (const int column : output) wanted.push_back(columns[column]);
  wanted.insert(wanted.end(), more.begin(), more.end());
  return WithOutput(std::move(wanted));
}

std::shared_ptr<const Query> Query::Unfiltered(const Query& like,
                                               std::vector<filter::ColumnPath> wanted) {
  return Query{.table = like.table,
               .options = {.decoder = like.options.decoder},
               .wants_all_columns = like.wants_all_columns}
      .WithOutput(std::move(wanted));
}

Result<Projection> Query::SortKeys() const {
  ProjectionBuilder keys(*table, options.where.params);
  for (const SortColumn& column : order) {
    const std::string name =
        column.path() ? Concat("column \"", column.path()->name, '"') : "a value";
    ARROW_RETURN_NOT_OK(keys.Add(name, column.value()));
  }
  keys.Add(table::PositionColumn());
  return std::move(keys).Finish();
}

std::optional<Expr> Query::ExprOf(std::string_view name) const {
  const auto& computed = options.computed;
  auto found = std::ranges::find(computed, name, &ComputedColumn::name);
  if (found == computed.end()) {
    found = std::ranges::find_if(
        computed, [&](const auto& each) { return SameIgnoringCase(each.name, name); });
  }
  if (found == computed.end()) return std::nullopt;
  return ParseComputed(*found).ValueOrDie();  // Make() has parsed it.
}

Status Query::CheckReadable() const {
  for (const filter::ColumnPath& column : columns) {
    if (column.indices[0] != table::kPositionIndex)
      ARROW_RETURN_NOT_OK(CheckColumn(*table, column));
  }
  return Status::OK();
}

bool Query::reads_row_ids() const { return HasRowId(*table, columns); }
bool Query::filters_row_ids() const { return HasRowId(*table, filter.columns); }

Status Query::CheckNothingLeftOut(const format::FileReader& file) const {
  if (!table->listing().from_first_file || file.num_rows() == 0) return Status::OK();
  for (const filter::ColumnPath& column : columns) {
    if (column.indices[0] == table::kPositionIndex || table->meta_column(column.indices[0]))
      continue;
    const std::string other = table::FindOtherCase(*table, column.indices, *file.schema());
    if (other.empty()) continue;
    return Error(ErrorKind::kSchema, "it has \"", other, "\" where the first file has \"",
                 column.name, "\"; open the table with union_by_name to get them as two columns");
  }
  std::string extra = wants_all_columns ? table::FindExtraColumn(*table, *file.schema()) : "";
  for (size_t i = 0; !wants_all_columns && extra.empty() && i < output.size(); ++i) {
    const std::vector<int>& path = columns[output[i]].indices;
    if (path[0] == table::kPositionIndex || table->meta_column(path[0])) continue;
    extra = table::FindExtraField(*table, path, *file.schema());
  }
  if (extra.empty()) return Status::OK();
  return Error(ErrorKind::kSchema, "it has a column \"", extra,
               "\" that the first file lacks; open the table with union_by_name to get it, or name "
               "the columns and fields that you want in columns");
}

void Query::Write(io::WireWriter& out) const {
  table->Write(out);
  WriteFilter(options.where, out);
  out.Int(options.columns.has_value());
  if (options.columns) {
    out.Int(std::ssize(*options.columns));
    for (const std::string& name : *options.columns) out.String(name);
  }
  out.Int(std::ssize(options.computed));
  for (const ComputedColumn& column : options.computed) {
    out.String(column.name);
    out.String(column.sql);
  }
  out.Int(options.limit.value_or(-1));
  out.String(options.order_by);
  out.Int(options.ordered);
  out.Int(options.skip);
  out.Int(static_cast<int64_t>(options.decoder));
}

Result<std::shared_ptr<const Query>> Query::Read(io::WireReader& in) {
  auto table = table::TableSchema::Read(in);
  ScanOptions options{.where = ReadFilter(in)};
  if (in.Int() != 0) {
    for (std::string& name : options.columns.emplace(in.Count())) name = in.String();
  }
  options.computed.resize(in.Count());
  for (ComputedColumn& column : options.computed) column = {in.String(), in.String()};
  if (const int64_t limit = in.Int(); limit >= 0) options.limit = limit;
  options.order_by = in.String();
  options.ordered = in.Int() != 0;
  options.skip = in.Int() != 0;
  options.decoder = static_cast<Decoder>(in.Int());
  ARROW_RETURN_NOT_OK(in.Finish());
  return Make(std::move(table), std::move(options));
}

}  // namespace skipstone::plan
