#include "graph/store/graph_state.h"

#include <arrow/type.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/short_lock.h"
#include "base/text.h"
#include "expr/column_path.h"

namespace skipstone::graph {

Result<int> FindProperty(const arrow::Schema& schema, const std::string& name) {
  if (const int index = schema.GetFieldIndex(name); index >= 0) return index;
  expr::ColumnPath path;
  ARROW_RETURN_NOT_OK(expr::DescendByName(schema, name, path));
  if (path.name == name) return path.indices[0];
  return Error(ErrorKind::kSchema, "there is no column ", QuoteExcerpt(name, '"'),
               "; did you mean ", QuoteExcerpt(path.name, '"'), "?");
}

GraphState::GraphState(GraphOptions options) : options_(std::move(options)) {
  if (!options_.context) options_.context = Context::Default();
}

Status GraphState::AddNodes(const std::string& label, RowSource source, const std::string& key) {
  return Add({label, std::move(source)}, {&key, 1});
}

Status GraphState::AddRelationships(const std::string& type, RowSource source,
                                    const std::array<std::string, 2>& labels,
                                    const std::array<std::string, 2>& keys) {
  GraphTable table{type, std::move(source)};
  for (const int end : {0, 1}) {
    const std::string& label = labels[end];
    const std::vector<int> found = Named(label, true);
    if (label.empty() || found.empty()) {
      return Error(ErrorKind::kArgument, "relationships ", QuoteExcerpt(table.name, '"'),
                   " name the label ", QuoteExcerpt(label, '"'), ", but the labels are ",
                   ListNames(Named("", true)));
    }
    table.ends[end] = found[0];
  }
  return Add(std::move(table), keys);
}

Status GraphState::Add(GraphTable table, std::span<const std::string> keys) {
  if (table.name.empty()) return Error(ErrorKind::kArgument, "a label or type cannot be empty");
  if (tables_.size() == kMaxTables) {
    return Error(ErrorKind::kArgument, "a graph may have at most ", kMaxTables, " tables");
  }
  for (const GraphTable& other : tables_) {
    if (other.name == table.name && other.ends == table.ends) {
      return Error(ErrorKind::kArgument, table.Describe(), " are declared twice");
    }
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    const Result<int> column = FindProperty(*table.source.schema(), keys[i]);
    if (!column.ok()) {
      return Error(ErrorKind::kSchema, table.Describe(), ": ", column.status().message());
    }
    table.keys.push_back(*column);
    const CypherType type = table.TypeOf(*column);
    const auto refuse = [&](const auto&... why) {
      return Error(ErrorKind::kSchema, table.Describe(), ": column ", QuoteExcerpt(keys[i], '"'),
                   " has type ", PrintableLine(type.arrow->ToString()), ", but ", why...);
    };
    if (!type.is_integer() && types::ValueTypeOf(*type.arrow).domain != types::Domain::kBytes) {
      return refuse("keys are integers or strings");
    }
    if (table.is_nodes()) continue;
    const GraphTable& nodes = tables_[table.ends[i]];
    if (const CypherType key = nodes.TypeOf(nodes.keys[0]); !AreOrdered(type, key)) {
      return refuse("the keys of ", nodes.Describe(), " have type ", key.arrow->ToString());
    }
  }
  tables_.push_back(std::move(table));
  loaded_.emplace_back();
  loading_in_.push_back(0);
  return Status::OK();
}

std::vector<int> GraphState::Named(std::string_view name, bool nodes) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(tables_); ++i) {
    if (tables_[i].is_nodes() == nodes && (name.empty() || tables_[i].name == name)) {
      found.push_back(i);
    }
  }
  return found;
}

std::string GraphState::ListNames(std::span<const int> tables) const {
  std::string list;
  for (const int table : tables) {
    list += (list.empty() ? "" : ", ") + QuoteExcerpt(tables_[table].name, '"');
  }
  return list.empty() ? "none" : list;
}

const LoadedTable* GraphState::Loaded(int table) const {
  const ShortLock lock(this);
  return loaded_[table].get();
}

// A second copy might not fit the budget, so other threads wait for the one that loads. They do so
// without a lock, since a fork would leave that held.
Result<const LoadedTable*> GraphState::LoadOnce(int table, std::array<const LoadedTable*, 2> ends,
                                                Operation& operation) const {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    const ShortLock lock(this);
    if (loaded_[table]) return loaded_[table].get();
    if (std::exchange(loading_in_[table], getpid()) != getpid()) break;
  }
  auto made = CatchExceptions(
      [&] { return LoadTable(tables_[table], options_.mode, wide_ids_, ends, operation); });
  const ShortLock lock(this);
  loading_in_[table] = 0;
  ARROW_ASSIGN_OR_RAISE(loaded_[table], std::move(made));
  return loaded_[table].get();
}

Result<std::vector<const LoadedTable*>> GraphState::Load(std::span<const int> wanted,
                                                         Operation& operation) const {
  std::vector<const LoadedTable*> result(tables_.size());
  for (const bool nodes : {true, false}) {
    std::vector<int> missing;
    const auto want = [&](int table) {
      if (table < 0 || tables_[table].is_nodes() != nodes) return;
      result[table] = Loaded(table);
      if (result[table] == nullptr && std::ranges::count(missing, table) == 0) {
        missing.push_back(table);
      }
    };
    for (const int table : wanted) {
      for (const int each : {table, tables_[table].ends[0], tables_[table].ends[1]}) want(each);
    }
    ARROW_RETURN_NOT_OK(
        operation.ParallelFor(runtime::Pool::kCpu, std::ssize(missing), 0, [&](int64_t i) {
          const GraphTable& table = tables_[missing[i]];
          std::array<const LoadedTable*, 2> ends{};
          if (!nodes) ends = {result[table.ends[0]], result[table.ends[1]]};
          return LoadOnce(missing[i], ends, operation).Value(&result[missing[i]]);
        }));
  }
  return result;
}

}  // namespace skipstone::graph
