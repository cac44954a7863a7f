// What tables, scans and tasks hold. Other files of this layer reach it through Access.
#pragma once

#include <memory>
#include <utility>

#include "base/access.h"
#include "plan/query.h"
#include "plan/read_task.h"
#include "skipstone/scan.h"
#include "skipstone/table.h"
#include "table/table_state.h"

namespace skipstone {

// The state that a handle sees, which any thread may move on.
class HeldState {
 public:
  explicit HeldState(table::TableState::Ptr state) : state_(std::move(state)) {}

  table::TableState::Ptr Get();
  // False, with nothing done, if another thread has moved the handle away from `held`.
  bool Replace(const table::TableState::Ptr& held, table::TableState::Ptr next);
  // Does nothing if `next` is null, or if the handle is at its version or a later one.
  void Advance(table::TableState::Ptr next);

 private:
  table::TableState::Ptr state_;  // Under a ShortLock.
};

struct Table::Impl {
  HeldState state;
  std::shared_ptr<Context> context;
};

struct Scan::Impl {
  table::TableState::Ptr table;
  std::shared_ptr<const plan::Query> query;
  std::shared_ptr<Context> context;
};

struct Task::Impl {
  std::shared_ptr<const plan::Query> query;
  plan::ReadTask work;
  std::shared_ptr<Context> context;
};

// A null `context` is the default one.
std::shared_ptr<Table> MakeTable(table::TableState::Ptr state, std::shared_ptr<Context> context);

}  // namespace skipstone
