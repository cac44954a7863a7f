#include "skipstone/hosts.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "api/handles.h"
#include "base/text.h"
#include "hosts/duckdb_filter.h"
#include "hosts/host_filter.h"
#include "hosts/host_types.h"
#include "scan/scan_run.h"
#include "sources/ducklake/read/feed_run.h"

namespace skipstone {
namespace {

class HostReader final : public arrow::RecordBatchReader {
 public:
  HostReader(std::shared_ptr<Run> run, std::shared_ptr<arrow::Schema> schema)
      : run_(std::move(run)), schema_(std::move(schema)) {
    for (const auto& field : schema_->fields()) {
      sources_.push_back(run_->schema()->GetFieldIndex(field->name()));
    }
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  Status Close() override { return run_->Close(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    std::shared_ptr<arrow::RecordBatch> batch = std::exchange(rest_, nullptr);
    if (!batch) ARROW_RETURN_NOT_OK(run_->ReadNext(&batch));
    *out = nullptr;
    if (!batch) return Status::OK();
    // A batch without columns may count the rows of whole files.
    constexpr int64_t kMostNulls = 1 << 20;
    if (batch->num_columns() == 0 && batch->num_rows() > kMostNulls) {
      rest_ = batch->Slice(kMostNulls);
      batch = batch->Slice(0, kMostNulls);
    }
    arrow::ArrayDataVector columns(sources_.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(columns[i], Column(*batch, sources_[i], *schema_->fields()[i]));
    }
    *out = arrow::RecordBatch::Make(schema_, batch->num_rows(), std::move(columns));
    return Status::OK();
  }

 private:
  static Result<ArrayPtr> Column(const arrow::RecordBatch& batch, int source,
                                 const arrow::Field& field) {
    if (source >= 0) return hosts::CastToField(batch.column_data(source), field);
    ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(field.type(), batch.num_rows()));
    return nulls->data();
  }

  std::shared_ptr<Run> run_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<int> sources_;  // For each field, its place in the run's batches, or -1.
  std::shared_ptr<arrow::RecordBatch> rest_;
};

// Where it can, the threads that read the columns also convert them, from their narrowest form.
Result<std::shared_ptr<Run>> RunForHost(const Scan& scan, const arrow::Schema& schema) {
  const auto& parts = Access::Of(scan);
  if (!parts.query->order.empty() || parts.query->projection ||
      std::dynamic_pointer_cast<const ducklake::ChangeFeed>(parts.table)) {
    return scan.ToBatches();
  }
  const auto query = std::make_shared<plan::Query>(*parts.query);
  arrow::FieldVector fields = query->schema->fields();
  for (auto& field : fields) {
    if (auto wanted = schema.GetFieldByName(field->name())) field = std::move(wanted);
  }
  query->schema = arrow::schema(std::move(fields));
  query->convert = hosts::CastToField;
  return scan::RunScan(query, parts.table, parts.context);
}

void CollectFloats(const hosts::HostColumns& columns, const std::vector<std::string>& path,
                   std::vector<Expr>& floats) {
  const std::optional<hosts::HostColumn> column = columns.Find(path);
  if (!column) return;
  if (arrow::is_floating(column->type->id())) floats.push_back(column->expr);
  if (column->type->id() != arrow::Type::STRUCT) return;
  for (const auto& field : column->type->fields()) {
    std::vector<std::string> longer = path;
    longer.push_back(field->name());
    CollectFloats(columns, longer, floats);
  }
}

// `f <= 'nan'` means that `f` is not null, but DuckDB 1.5 does not say which of `floats` it is.
Status RequireTheFloat(const Table& table, std::span<const Expr> floats, Filter& filter) {
  std::vector<Expr> present;
  std::string names;
  for (const Expr& column : floats) {
    present.push_back(Expr::Call("is_not_null", {column}));
    names += (names.empty() ? "" : ", ") + QuoteExcerpt(column.path().back(), '"');
  }
  if (floats.size() > 1) {
    Filter it_matters = filter;
    it_matters.Require(Expr::Call("or", present));
    it_matters.Require(Expr::Call("not", {Expr::Call("and", present)}));
    ARROW_ASSIGN_OR_RAISE(const Scan scan, table.Scan({.where = it_matters, .limit = 1}));
    ARROW_ASSIGN_OR_RAISE(const int64_t rows, scan.Count());
    if (rows > 0) {
      return Error(ErrorKind::kFilter, "DuckDB does not say which of ", names,
                   " is to be <= NaN; write IS NOT NULL, which means the same");
    }
  }
  if (!floats.empty()) filter.Require(present[0]);
  return Status::OK();
}

hosts::HostColumns ColumnsOfView(const HostView& view) {
  return {*view.table->schema(), *view.schema, *view.host_schema};
}

// One task that reads all of `tasks`, until it has `limit` rows.
Result<Task> JoinTasks(std::span<const Task> tasks, int64_t limit) {
  plan::ReadTask all;
  for (const Task& task : tasks) {
    const plan::ReadTask& work = Access::Of(task).work;
    all.pieces.insert(all.pieces.end(), work.pieces.begin(), work.pieces.end());
    all.bytes += work.bytes;
  }
  const auto& first = Access::Of(tasks[0]);
  ScanOptions options = first.query->options;
  options.limit = limit;
  ARROW_ASSIGN_OR_RAISE(auto query, plan::Query::Make(first.query->table, std::move(options)));
  return Access::Make<Task>(std::move(query), std::move(all), first.context);
}

}  // namespace

Result<std::shared_ptr<arrow::Schema>> HostSchema(const arrow::Schema& schema, Host host) {
  arrow::FieldVector fields = schema.fields();
  for (auto& field : fields) {
    ARROW_ASSIGN_OR_RAISE(field, hosts::HostField(field, host));
  }
  return arrow::schema(std::move(fields));
}

Result<std::shared_ptr<arrow::RecordBatch>> CastForHost(
    const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  if (batch.num_columns() != schema->num_fields()) {
    return Error(ErrorKind::kArgument, "a batch of ", batch.num_columns(),
                 " columns cannot be given as ", schema->num_fields());
  }
  arrow::ArrayDataVector columns = batch.column_data();
  for (size_t i = 0; i < columns.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns[i], hosts::CastToField(columns[i], *schema->fields()[i]));
  }
  return arrow::RecordBatch::Make(schema, batch.num_rows(), std::move(columns));
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadForHost(
    const Scan& scan, std::shared_ptr<arrow::Schema> schema) {
  ARROW_ASSIGN_OR_RAISE(auto run, RunForHost(scan, *schema));
  return std::make_shared<HostReader>(std::move(run), std::move(schema));
}

HostFilter TranslateHostFilter(const HostView& view, const Expr& filter) {
  return hosts::TranslateFilter(ColumnsOfView(view), filter);
}

Result<HostFilter> TranslateHostFilter(const Scan& view, Host host, const Expr& filter) {
  const plan::Query& query = *Access::Of(view).query;
  const arrow::Schema comparable(hosts::ComparableFields(query.schema->fields()));
  ARROW_ASSIGN_OR_RAISE(const auto seen, HostSchema(comparable, host));
  return hosts::TranslateFilter({*query.table->arrow_schema(), *query.schema, *seen}, filter);
}

Result<Filter> TranslateDuckDbFilter(const HostView& view, Host host,
                                     const arrow::compute::Expression& filter,
                                     const std::vector<std::string>& columns) {
  const hosts::HostColumns all = ColumnsOfView(view);
  hosts::DuckDbFilter read = hosts::ReadDuckDbFilter(all, filter);
  if (read.has_bare_true && host == Host::kDuckDb1) {
    std::vector<Expr> floats;
    for (const std::string& name : columns) CollectFloats(all, {name}, floats);
    ARROW_RETURN_NOT_OK(RequireTheFloat(*view.table, floats, read.filter));
  }
  return std::move(read.filter);
}

Result<std::vector<Task>> CutToLimit(std::vector<Task> tasks) {
  if (tasks.empty() || !Access::Of(tasks[0]).query->options.limit) return tasks;
  if (!Access::Of(tasks[0]).query->order.empty()) {
    return Error(ErrorKind::kArgument,
                 "the tasks of a scan with order_by cannot be cut to a limit");
  }
  int64_t left = *Access::Of(tasks[0]).query->options.limit;
  auto rest = tasks.begin();
  for (; rest != tasks.end() && left > 0 && rest->num_rows().value_or(INT64_MAX) <= left; ++rest) {
    left -= rest->num_rows().value_or(0);
  }
  if (rest != tasks.end() && left > 0) {
    ARROW_ASSIGN_OR_RAISE(*rest, JoinTasks({rest, tasks.end()}, left));
    ++rest;
  }
  tasks.erase(rest, tasks.end());
  return tasks;
}

}  // namespace skipstone
