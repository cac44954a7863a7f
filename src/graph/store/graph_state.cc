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
#include "graph/store/load_table.h"
#include "graph/store/saved_table.h"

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

Status GraphState::AddNodes(const std::string& label, RowSource source, const std::string& key,
                            std::span<const std::string> distinct) {
  GraphTable table{label, std::move(source)};
  const auto refuse = [&](const auto&... why) {
    return Error(ErrorKind::kSchema, table.Describe(), ": ", why...);
  };
  for (const std::string& name : distinct) {
    const Result<int> column = FindProperty(*table.source.schema(), name);
    if (!column.ok()) return refuse(column.status().message());
    if (std::ranges::count(table.stored_keys, *column) == 0) table.stored_keys.push_back(*column);
    if (!table.TypeOf(*column).arrow->Equals(*table.TypeOf(table.stored_keys[0]).arrow)) {
      return refuse("columns ", QuoteExcerpt(distinct[0], '"'), " and ", QuoteExcerpt(name, '"'),
                    " have different types");
    }
  }
  if (!distinct.empty()) {
    table.source.distinct =
        arrow::schema({arrow::field(key, table.TypeOf(table.stored_keys[0]).arrow)});
  }
  return Add(std::move(table), {&key, 1});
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
  if (!table.source.distinct) table.stored_keys = table.keys;
  table.signature = table.name;
  for (const int end : table.ends) {
    if (end >= 0) table.signature += '\0' + tables_[end].name;
  }
  tables_.push_back(std::move(table));
  slots_.emplace_back();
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
  return slots_[table].loaded.get();
}

size_t GraphState::RetireUnsound() const {
  const ShortLock lock(this);
  for (Slot& slot : slots_) {
    if (!slot.loaded || slot.loaded->is_sound()) continue;
    const auto& saved = slot.loaded->saved;
    if (saved && saved->is_damaged()) slot.damaged = saved->path();
    retired_.push_back(std::exchange(slot.loaded, nullptr));
  }
  return retired_.size();
}

// A second copy might not fit the budget, so other threads wait for the one that loads. They do so
// without a lock, since a fork would leave that held.
Result<const LoadedTable*> GraphState::LoadOnce(int table, std::array<const LoadedTable*, 2> ends,
                                                Operation& operation) const {
  std::string damaged;
  Slot& slot = slots_[table];
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    const ShortLock lock(this);
    if (slot.loaded) return slot.loaded.get();
    damaged = slot.damaged;
    if (std::exchange(slot.loading_in, getpid()) != getpid()) break;
  }
  if (!damaged.empty()) WarnOfDamage(damaged + ": it is damaged", operation);
  const LoadOptions options{options_.mode, wide_ids_, damaged.empty(), ends};
  auto made = CatchExceptions([&] { return LoadTable(tables_[table], options, operation); });
  const ShortLock lock(this);
  slot.loading_in = 0;
  ARROW_ASSIGN_OR_RAISE(slot.loaded, std::move(made));
  return slot.loaded.get();
}

Result<std::vector<const LoadedTable*>> GraphState::Load(std::span<const int> wanted,
                                                         Operation& operation) const {
  std::vector<const LoadedTable*> result(tables_.size());
  for (const bool nodes : {true, false}) {
    std::vector<int> missing;
    const auto want = [&](int table) {
      if (table < 0 || tables_[table].is_nodes() != nodes || result[table] != nullptr) return;
      result[table] = Loaded(table);
      if (result[table] != nullptr && result[table]->saved) result[table]->saved->CheckUnchanged();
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

Status GraphState::SaveIndex(Operation& operation) const {
  if (std::ranges::all_of(tables_, [](const GraphTable& table) { return !table.source.state; })) {
    return Error(ErrorKind::kArgument, "no table of this graph is in files, so it has no index");
  }
  // Once a file has been replaced, its time no longer tells that it was written to.
  for (int i = 0; i < std::ssize(tables_); ++i) {
    const LoadedTable* const in_use = Loaded(i);
    if (in_use != nullptr && in_use->saved) in_use->saved->CheckUnchanged();
  }
  std::vector<std::shared_ptr<const LoadedTable>> nodes(tables_.size());
  for (size_t i = 0; i < tables_.size(); ++i) {
    const GraphTable& table = tables_[i];
    if (!table.is_nodes() && !table.source.state) continue;
    LoadOptions options{.wide_ids = wide_ids_};
    if (!table.is_nodes()) options.ends = {nodes[table.ends[0]].get(), nodes[table.ends[1]].get()};
    ARROW_ASSIGN_OR_RAISE(auto loaded, LoadTable(table, options, operation));
    if (loaded->saved) ARROW_RETURN_NOT_OK(loaded->saved->CheckAll(operation));
    if (!loaded->is_sound()) {
      loaded.reset();
      ARROW_ASSIGN_OR_RAISE(
          loaded, LoadTable(table, {GraphMode::kLazy, wide_ids_, false, options.ends}, operation));
    }
    if (table.source.state && !loaded->is_all_saved) {
      ARROW_RETURN_NOT_OK(Save(table, *loaded, operation));
      if (!table.is_nodes()) continue;
      // Mapped, the keys leave the budget to the relationships.
      loaded.reset();
      ARROW_ASSIGN_OR_RAISE(loaded, LoadTable(table, options, operation));
    }
    if (table.is_nodes()) nodes[i] = std::move(loaded);
  }
  return Status::OK();
}

}  // namespace skipstone::graph
