#include "sources/ducklake/sql/duckdb_library.h"

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace skipstone::sql {

// DuckDB's packages come without its header, so the calls are declared here. All are in the part of
// its C interface that it keeps stable. Those that return an int give 0 for success.
struct DuckDbLibrary {
  using Handle = void*;
  struct Rows {
    std::array<void*, 6> opaque{};
  };

  // Sets `complete` to false if the library lacks the function.
  template <typename Function>
  Function* Find(const char* name) {
    void* address = dlsym(library, name);
    complete &= address != nullptr;
    return reinterpret_cast<Function*>(address);
  }

  void* library = nullptr;
  bool complete = true;

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define SKIPSTONE_DUCKDB(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = Find<__VA_ARGS__>("duckdb_" #name)
  SKIPSTONE_DUCKDB(library_version, const char*());
  SKIPSTONE_DUCKDB(free, void(void*));
  SKIPSTONE_DUCKDB(create_config, int(Handle*));
  SKIPSTONE_DUCKDB(set_config, int(Handle, const char*, const char*));
  SKIPSTONE_DUCKDB(destroy_config, void(Handle*));
  SKIPSTONE_DUCKDB(open_ext, int(const char*, Handle*, Handle, char**));
  SKIPSTONE_DUCKDB(close, void(Handle*));
  SKIPSTONE_DUCKDB(connect, int(Handle, Handle*));
  SKIPSTONE_DUCKDB(disconnect, void(Handle*));
  SKIPSTONE_DUCKDB(interrupt, void(Handle));
  SKIPSTONE_DUCKDB(query, int(Handle, const char*, Rows*));
  SKIPSTONE_DUCKDB(prepare, int(Handle, const char*, Handle*));
  SKIPSTONE_DUCKDB(prepare_error, const char*(Handle));
  SKIPSTONE_DUCKDB(destroy_prepare, void(Handle*));
  SKIPSTONE_DUCKDB(bind_null, int(Handle, uint64_t));
  SKIPSTONE_DUCKDB(bind_int64, int(Handle, uint64_t, int64_t));
  SKIPSTONE_DUCKDB(bind_varchar_length, int(Handle, uint64_t, const char*, uint64_t));
  SKIPSTONE_DUCKDB(execute_prepared, int(Handle, Rows*));
  SKIPSTONE_DUCKDB(result_error, const char*(Rows*));
  SKIPSTONE_DUCKDB(destroy_result, void(Rows*));
  SKIPSTONE_DUCKDB(column_count, uint64_t(Rows*));
  SKIPSTONE_DUCKDB(column_logical_type, Handle(Rows*, uint64_t));
  SKIPSTONE_DUCKDB(destroy_logical_type, void(Handle*));
  SKIPSTONE_DUCKDB(fetch_chunk, Handle(Rows));
  SKIPSTONE_DUCKDB(destroy_data_chunk, void(Handle*));
  SKIPSTONE_DUCKDB(connection_get_arrow_options, void(Handle, Handle*));
  SKIPSTONE_DUCKDB(destroy_arrow_options, void(Handle*));
  // These two return an error, or null.
  SKIPSTONE_DUCKDB(to_arrow_schema, Handle(Handle, Handle*, const char**, uint64_t, ArrowSchema*));
  SKIPSTONE_DUCKDB(data_chunk_to_arrow, Handle(Handle, Handle, ArrowArray*));
  SKIPSTONE_DUCKDB(error_data_message, const char*(Handle));
  SKIPSTONE_DUCKDB(destroy_error_data, void(Handle*));
#undef SKIPSTONE_DUCKDB
  // NOLINTEND(bugprone-macro-parentheses)
};

namespace {

std::atomic<DuckDbLocator> duckdb_locator = nullptr;
std::atomic<const DuckDbLibrary*> loaded_duckdb = nullptr;

// One of DuckDB's objects, with the function that destroys it.
struct Owned {
  explicit Owned(void (*destroy)(void**), void* handle = nullptr)
      : destroy(destroy), handle(handle) {}
  ~Owned() { destroy(&handle); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  void (*destroy)(void**);
  void* handle;
};

// The later lines quote the statement.
Status DuckDbError(const char* text) {
  const std::string_view message = text != nullptr ? text : "DuckDB failed, and gave no reason";
  return Status::IOError(message.substr(0, message.find('\n')));
}

Status Converted(const DuckDbLibrary& api, void* error) {
  if (error == nullptr) return Status::OK();
  const Owned owned(api.destroy_error_data, error);
  return DuckDbError(api.error_data_message(error));
}

int BindInDuckDb(const DuckDbLibrary& api, void* prepared, uint64_t index, const SqlValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return api.bind_int64(prepared, index, *integer);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return api.bind_varchar_length(prepared, index, text->data(), text->size());
  }
  return api.bind_null(prepared, index);
}

}  // namespace

void SetDuckDbLocator(DuckDbLocator locator) { duckdb_locator = locator; }

Result<const DuckDbLibrary*> LoadDuckDb() {
  std::string path = "libduckdb.so";
  if (const DuckDbLocator locate = duckdb_locator) {
    ARROW_ASSIGN_OR_RAISE(path, locate());
  }
  const DuckDbLibrary* loaded = loaded_duckdb;
  if (loaded != nullptr) return loaded;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return Status::IOError("it is a DuckDB file, which needs DuckDB's library: ", dlerror());
  }
  auto api = std::make_unique<DuckDbLibrary>(DuckDbLibrary{.library = library});
  if (!api->complete) {
    return Status::IOError("it is a DuckDB file, which needs DuckDB 1.5 or later, and ", path,
                           " is not that");
  }
  return loaded_duckdb.compare_exchange_strong(loaded, api.get()) ? api.release() : loaded;
}

Result<std::unique_ptr<DuckDbEngine>> DuckDbEngine::Start(const DuckDbLibrary& library) {
  std::vector<std::pair<const char*, const char*>> settings = {
      {"threads", "1"},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"arrow_large_buffer_size", "true"},
  };
  if (!std::string_view(library.library_version()).starts_with("v1.")) {
    settings.emplace_back("async_threads", "0");
  }
  Owned config(library.destroy_config);
  if (library.create_config(&config.handle) != 0) return Status::OutOfMemory("starting DuckDB");
  for (const auto& [name, value] : settings) {
    if (library.set_config(config.handle, name, value) != 0) {
      return Status::IOError("this DuckDB refuses the setting ", name);
    }
  }
  std::unique_ptr<DuckDbEngine> engine(new DuckDbEngine(library));
  char* error = nullptr;
  if (library.open_ext(nullptr, &engine->database_, config.handle, &error) == 0) return engine;
  const std::unique_ptr<char, void (*)(void*)> owned(error, library.free);
  return DuckDbError(error);
}

DuckDbEngine::~DuckDbEngine() { api_.close(&database_); }

class DuckDbSession::Answer {
 public:
  explicit Answer(const DuckDbLibrary& api) : api_(api) {}
  ~Answer() { api_.destroy_result(&rows); }
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;

  Result<std::shared_ptr<arrow::Schema>> Schema(void* options) {
    std::vector<void*> types(api_.column_count(&rows));
    std::vector<const char*> names(types.size(), "column");
    for (size_t i = 0; i < types.size(); ++i) types[i] = api_.column_logical_type(&rows, i);
    ArrowSchema schema{};
    void* error = api_.to_arrow_schema(options, types.data(), names.data(), types.size(), &schema);
    for (void*& type : types) api_.destroy_logical_type(&type);
    ARROW_RETURN_NOT_OK(Converted(api_, error));
    return arrow::ImportSchema(&schema);
  }

  DuckDbLibrary::Rows rows;

 private:
  const DuckDbLibrary& api_;
};

// After a failure the connection is null, which fails every statement.
DuckDbSession::DuckDbSession(const DuckDbEngine& engine) : api_(engine.api_) {
  api_.connect(engine.database_, &connection_);
}

DuckDbSession::~DuckDbSession() { api_.disconnect(&connection_); }

void DuckDbSession::Interrupt() { api_.interrupt(connection_); }

Status DuckDbSession::Ask(const std::string& statement, std::span<const SqlValue> params,
                          Answer& answer) {
  if (connection_ == nullptr) return Status::IOError("cannot connect to DuckDB");
  int failed = 0;
  if (params.empty()) {
    failed = api_.query(connection_, statement.c_str(), &answer.rows);
  } else {
    Owned prepared(api_.destroy_prepare);
    if (api_.prepare(connection_, statement.c_str(), &prepared.handle) != 0) {
      return DuckDbError(api_.prepare_error(prepared.handle));
    }
    for (size_t i = 0; i < params.size(); ++i) {
      if (BindInDuckDb(api_, prepared.handle, i + 1, params[i]) != 0) {
        return Status::Invalid("DuckDB cannot hold text that is not UTF-8");
      }
    }
    failed = api_.execute_prepared(prepared.handle, &answer.rows);
  }
  return failed != 0 ? DuckDbError(api_.result_error(&answer.rows)) : Status::OK();
}

Status DuckDbSession::Execute(const std::string& statement, std::span<const SqlValue> params) {
  Answer answer(api_);
  return Ask(statement, params, answer);
}

Result<std::shared_ptr<arrow::RecordBatch>> DuckDbSession::Query(const std::string& statement,
                                                                 std::span<const SqlValue> params) {
  Answer answer(api_);
  ARROW_RETURN_NOT_OK(Ask(statement, params, answer));
  Owned options(api_.destroy_arrow_options);
  api_.connection_get_arrow_options(connection_, &options.handle);
  ARROW_ASSIGN_OR_RAISE(const auto schema, answer.Schema(options.handle));
  arrow::RecordBatchVector batches;
  while (void* next = api_.fetch_chunk(answer.rows)) {
    const Owned chunk(api_.destroy_data_chunk, next);
    ArrowArray array{};
    ARROW_RETURN_NOT_OK(Converted(api_, api_.data_chunk_to_arrow(options.handle, next, &array)));
    ARROW_ASSIGN_OR_RAISE(batches.emplace_back(), arrow::ImportRecordBatch(&array, schema));
  }
  if (const char* error = api_.result_error(&answer.rows)) return DuckDbError(error);
  // A copy, since DuckDB gives each chunk room for 2,048 rows, and these may be held for long.
  return batches.empty() ? arrow::RecordBatch::MakeEmpty(schema)
                         : arrow::ConcatenateRecordBatches(batches);
}

}  // namespace skipstone::sql
