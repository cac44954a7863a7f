// The C interface, for any language that can call C99: link -lskipstone. See docs/reference/c.md.
// A C++20 program that has the other headers, and Arrow's, gets the C++ classes from here too.
//
// - A call that can fail returns a code. It then leaves its results untouched, and sets its last
//   argument, unless that is NULL, to an error that the caller frees.
// - Handles may be shared between threads, except where noted. Each keeps alive what it needs, so
//   they may be freed in any order. Freeing NULL does nothing. A NULL context is the default one.
// - Data crosses by Arrow's C interface. The caller allocates the structs, and releases those that
//   a call fills. A call releases those that it is given, whether or not it succeeds.
// - Options are pairs of strings. A key marked with * may be repeated, booleans are "true" and
//   "false", and an unknown key is an error. They mean what they do in Python.
#ifndef SKIPSTONE_SKIPSTONE_H
#define SKIPSTONE_SKIPSTONE_H

// NOLINTBEGIN(modernize-*)
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};
#endif

#pragma GCC visibility push(default)

// The numbers never change. A later version may add some.
typedef enum {
  SKIPSTONE_OK = 0,
  SKIPSTONE_ERROR_OTHER = 1,
  SKIPSTONE_ERROR_ARGUMENT = 2,
  SKIPSTONE_ERROR_FILTER = 3,
  SKIPSTONE_ERROR_SCHEMA = 4,
  SKIPSTONE_ERROR_FILE = 5,
  SKIPSTONE_ERROR_ROW_ID = 6,
  SKIPSTONE_ERROR_CANCELLED = 7,
  SKIPSTONE_ERROR_CATALOG = 8,
  SKIPSTONE_ERROR_SNAPSHOT_EXPIRED = 9,
  SKIPSTONE_ERROR_CONFLICT = 10,
  SKIPSTONE_ERROR_QUERY = 11
} skipstone_code;

typedef struct skipstone_append skipstone_append;  // One thread at a time.
typedef struct skipstone_context skipstone_context;
typedef struct skipstone_error skipstone_error;
typedef struct skipstone_expr skipstone_expr;
typedef struct skipstone_graph skipstone_graph;
typedef struct skipstone_lake skipstone_lake;
typedef struct skipstone_plan skipstone_plan;
typedef struct skipstone_run skipstone_run;
typedef struct skipstone_scan skipstone_scan;
typedef struct skipstone_table skipstone_table;
typedef struct skipstone_task skipstone_task;

// Bytes that a call borrows until it returns. Text is UTF-8.
typedef struct {
  const char* data;
  size_t size;
} skipstone_string;

static inline skipstone_string skipstone_text(const char* text) {
  const skipstone_string string = {text, strlen(text)};
  return string;
}

// Bytes that the caller frees. A zero byte follows them.
typedef struct {
  char* data;
  size_t size;
} skipstone_buffer;

typedef struct {
  skipstone_string key;
  skipstone_string value;
} skipstone_option;

// The value of a `$name`, which is a literal or a list.
typedef struct {
  skipstone_string name;
  const skipstone_expr* value;
} skipstone_param;

const char* skipstone_version(void);
// Cancels all work and makes later calls fail, for good. It runs by itself when the process exits.
void skipstone_shutdown(void);
// Where DuckDB's library is, for catalogs in DuckDB files. Otherwise the loader finds libduckdb.so.
skipstone_code skipstone_set_duckdb_library(skipstone_string path, skipstone_error** error);
void skipstone_buffer_free(skipstone_buffer* buffer);

skipstone_code skipstone_error_code(const skipstone_error* error);
const char* skipstone_error_message(const skipstone_error* error);  // Lasts as long as the error.
void skipstone_error_free(skipstone_error* error);

// Contexts: threads, a memory budget and caches.

// Options: memory_bytes, threads, io_threads, and storage.KEY for each storage option.
skipstone_code skipstone_context_create(const skipstone_option* options, size_t n_options,
                                        skipstone_context** out, skipstone_error** error);
// Shares the threads, budget and caches of `parent`, but is cancelled by itself. Options:
// storage.KEY, which if there are any replace all of the parent's.
skipstone_code skipstone_context_derive(const skipstone_context* parent,
                                        const skipstone_option* options, size_t n_options,
                                        skipstone_context** out, skipstone_error** error);
// Ends the calls in progress and the open streams of whatever was opened in this context, with
// SKIPSTONE_ERROR_CANCELLED. Later calls work. Returns at once.
void skipstone_context_cancel(skipstone_context* context);
// JSON: what was read, and memory_in_use and peak_memory.
skipstone_code skipstone_context_stats(const skipstone_context* context, skipstone_buffer* out,
                                       skipstone_error** error);
void skipstone_context_free(skipstone_context* context);

// Expressions. Names and types are checked when one meets a table. expr.h lists the calls.

// A column, and then any fields of structs.
skipstone_code skipstone_expr_column(const skipstone_string* path, size_t n_path,
                                     skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_null(skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_boolean(int value, skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_integer(int64_t value, skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_double(double value, skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_text(skipstone_string value, skipstone_expr** out,
                                   skipstone_error** error);
// A value of any type, from an array of length 1.
skipstone_code skipstone_expr_literal(struct ArrowSchema* type, struct ArrowArray* value,
                                      skipstone_expr** out, skipstone_error** error);
// A list of all the values, as for "in".
skipstone_code skipstone_expr_list(struct ArrowSchema* type, struct ArrowArray* values,
                                   skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_call(skipstone_string function, const skipstone_expr* const* args,
                                   size_t n_args, skipstone_expr** out, skipstone_error** error);
skipstone_code skipstone_expr_cast(const skipstone_expr* value, struct ArrowSchema* type,
                                   skipstone_expr** out, skipstone_error** error);
void skipstone_expr_free(skipstone_expr* expr);

// Tables. A handle sees one state, and moves only by its own writes and by a refresh.

// Parquet files, directories and globs, or the folder of one table of another format.
// Options: union_by_name, index_dir, version, tag.
skipstone_code skipstone_table_open(const skipstone_context* context,
                                    const skipstone_string* sources, size_t n_sources,
                                    const skipstone_option* options, size_t n_options,
                                    skipstone_table** out, skipstone_error** error);
skipstone_code skipstone_table_schema(const skipstone_table* table, struct ArrowSchema* out,
                                      skipstone_error** error);
// The lake's snapshot or the table's version. -1 in a directory.
int64_t skipstone_table_snapshot(const skipstone_table* table);
// A JSON list of what the table is partitioned by, such as "day" or "bucket(16) of user".
skipstone_code skipstone_table_partitioning(const skipstone_table* table, skipstone_buffer* out,
                                            skipstone_error** error);
skipstone_code skipstone_table_refresh(skipstone_table* table, skipstone_error** error);
// The rows with these ids, in the order asked. Options: column*, no_columns, missing, listing_id.
skipstone_code skipstone_table_take(const skipstone_table* table, const int64_t* row_ids,
                                    size_t n_row_ids, const skipstone_option* options,
                                    size_t n_options, struct ArrowArrayStream* out,
                                    skipstone_error** error);
// Serialized handles are for another process of the same version, and hold no credentials.
skipstone_code skipstone_table_serialize(const skipstone_table* table, skipstone_buffer* out,
                                         skipstone_error** error);
skipstone_code skipstone_table_deserialize(const skipstone_context* context, skipstone_string bytes,
                                           skipstone_table** out, skipstone_error** error);
void skipstone_table_free(skipstone_table* table);

// Lakes.

// Options: data_path, metadata_schema, index_dir, create, moved.
skipstone_code skipstone_lake_open(const skipstone_context* context, skipstone_string address,
                                   const skipstone_option* options, size_t n_options,
                                   skipstone_lake** out, skipstone_error** error);
// A JSON list of the names. Options: snapshot, tag, or at_micros for a time since 1970 in UTC.
skipstone_code skipstone_lake_tables(const skipstone_lake* lake, const skipstone_option* options,
                                     size_t n_options, skipstone_buffer* out,
                                     skipstone_error** error);
// Options: as above.
skipstone_code skipstone_lake_table(const skipstone_lake* lake, skipstone_string name,
                                    const skipstone_option* options, size_t n_options,
                                    skipstone_table** out, skipstone_error** error);
// Options: partition_by*, sort_by*, layout.
skipstone_code skipstone_lake_create_table(const skipstone_lake* lake, skipstone_string name,
                                           struct ArrowSchema* schema,
                                           const skipstone_option* options, size_t n_options,
                                           skipstone_table** out, skipstone_error** error);
skipstone_code skipstone_lake_drop_table(const skipstone_lake* lake, skipstone_string name,
                                         skipstone_error** error);
void skipstone_lake_free(skipstone_lake* lake);

// Scans. Each verb runs the scan anew.

// The rows that match both `filter`, which may be NULL, and the SQL of the option `where`.
// Options: where, column*, no_columns, computed.NAME, limit, ordered, order_by, skip. With
// changes_start and changes_end, and then also include_moved, it scans a lake's change feed.
skipstone_code skipstone_scan_create(const skipstone_table* table, const skipstone_expr* filter,
                                     const skipstone_param* params, size_t n_params,
                                     const skipstone_option* options, size_t n_options,
                                     skipstone_scan** out, skipstone_error** error);
skipstone_code skipstone_scan_schema(const skipstone_scan* scan, struct ArrowSchema* out,
                                     skipstone_error** error);
// Reads nothing until the first batch is asked for. `run` may be NULL.
// Options: host, whose value "spark" gives that engine's types, in arrays without offsets.
skipstone_code skipstone_scan_stream(const skipstone_scan* scan, const skipstone_option* options,
                                     size_t n_options, struct ArrowArrayStream* out,
                                     skipstone_run** run, skipstone_error** error);
skipstone_code skipstone_scan_count(const skipstone_scan* scan, int64_t* out,
                                    skipstone_error** error);
// Options: aggregate.NAME with its SQL, group_by.NAME with its SQL or none, sorted.
skipstone_code skipstone_scan_aggregate(const skipstone_scan* scan, const skipstone_option* options,
                                        size_t n_options, struct ArrowArrayStream* out,
                                        skipstone_error** error);
// JSON: what each kind of evidence skips, and what is left to read.
skipstone_code skipstone_scan_explain(const skipstone_scan* scan, skipstone_buffer* out,
                                      skipstone_error** error);
// The schema of the stream with these options.
skipstone_code skipstone_scan_host_schema(const skipstone_scan* scan,
                                          const skipstone_option* options, size_t n_options,
                                          struct ArrowSchema* out, skipstone_error** error);
// Translates a host's `filter` on the columns of that schema; hosts.h lists the calls. The result
// loses none of its rows, and is NULL if nothing could be translated. It is `exact` if it also adds
// none. Options: host, which is required.
skipstone_code skipstone_scan_host_filter(const skipstone_scan* scan, const skipstone_expr* filter,
                                          const skipstone_option* options, size_t n_options,
                                          skipstone_expr** out, int* exact,
                                          skipstone_error** error);
void skipstone_scan_free(skipstone_scan* scan);

// Runs: the side of a stream that other threads may use, also after the stream is released.

// The stream's batch in progress, or its next one, fails. Returns at once.
void skipstone_run_cancel(skipstone_run* run);
// The error that ended the stream, or SKIPSTONE_OK.
skipstone_code skipstone_run_status(const skipstone_run* run, skipstone_error** error);
// JSON: what was read so far.
skipstone_code skipstone_run_stats(const skipstone_run* run, skipstone_buffer* out,
                                   skipstone_error** error);
void skipstone_run_free(skipstone_run* run);

// Tasks: parts of a scan that need nothing else to run.

// Under a limit each task returns at most that many rows, and under order_by its own first ones.
// Options: task_bytes; min_tasks, to spread a small scan; cut_to_limit, which makes the limit hold
// for all tasks together; shard_by*, the columns of a key; shard_by.NAME*, further keys to try; and
// repeatable=false, which may skip more by what this process has read, where no other plans too.
skipstone_code skipstone_scan_plan(const skipstone_scan* scan, const skipstone_option* options,
                                   size_t n_options, skipstone_plan** out, skipstone_error** error);
size_t skipstone_plan_size(const skipstone_plan* plan);
// A row for each task, with the one value that its rows are proven to have in each column of the
// key. Columns without proof are left out, so there may be none. One with the metadata
// "skipstone.buckets" holds the number of one of so many hash buckets. Options: host.
skipstone_code skipstone_plan_keys(const skipstone_plan* plan, const skipstone_option* options,
                                   size_t n_options, struct ArrowSchema* type,
                                   struct ArrowArray* keys, skipstone_error** error);
skipstone_code skipstone_plan_task(const skipstone_plan* plan, size_t index, skipstone_task** out,
                                   skipstone_error** error);
void skipstone_plan_free(skipstone_plan* plan);

int64_t skipstone_task_rows(const skipstone_task* task);       // -1 unless it is known exactly.
int64_t skipstone_task_most_rows(const skipstone_task* task);  // Before filtering.
int64_t skipstone_task_bytes(const skipstone_task* task);      // Uncompressed, of what is read.
// As skipstone_scan_stream().
skipstone_code skipstone_task_stream(const skipstone_task* task, const skipstone_option* options,
                                     size_t n_options, struct ArrowArrayStream* out,
                                     skipstone_run** run, skipstone_error** error);
skipstone_code skipstone_task_serialize(const skipstone_task* task, skipstone_buffer* out,
                                        skipstone_error** error);
skipstone_code skipstone_task_deserialize(const skipstone_context* context, skipstone_string bytes,
                                          skipstone_task** out, skipstone_error** error);
void skipstone_task_free(skipstone_task* task);

// Appends to a table in a lake. One process begins and commits, and any number write files.

// `instructions` are for the writers. Options: layout, commit_id, message, new_columns.
skipstone_code skipstone_append_begin(skipstone_table* table, const skipstone_option* options,
                                      size_t n_options, skipstone_append** out,
                                      skipstone_buffer* instructions, skipstone_error** error);
// The same, but the commit also deletes the rows that match `where`, or all if that is NULL. The
// writers refuse a row that does not match it.
skipstone_code skipstone_overwrite_begin(skipstone_table* table, const skipstone_expr* where,
                                         const skipstone_option* options, size_t n_options,
                                         skipstone_append** out, skipstone_buffer* instructions,
                                         skipstone_error** error);
// With the option new_columns=add, has the commit add the columns and struct fields of `data` that
// the table lacks. Call it once, and give the writers these `instructions`.
skipstone_code skipstone_append_add_columns(skipstone_append* append, struct ArrowSchema* data,
                                            skipstone_buffer* instructions,
                                            skipstone_error** error);
// Writes durable files with new names, and needs no catalog. After an error it leaves no file.
skipstone_code skipstone_append_write(const skipstone_context* context,
                                      skipstone_string instructions, struct ArrowArrayStream* data,
                                      skipstone_buffer* receipt, skipstone_error** error);
// Makes one snapshot of the receipts' files, each once, and moves the table's handle to it. It can
// be called once. `out`, which may be NULL, gets JSON: snapshot_id, rows_inserted, first_row_id.
skipstone_code skipstone_append_commit(skipstone_append* append, const skipstone_string* receipts,
                                       size_t n_receipts, skipstone_buffer* out,
                                       skipstone_error** error);
void skipstone_append_free(skipstone_append* append);

// Graphs.

// The graph that a JSON file declares. Options: mode.
skipstone_code skipstone_graph_load(const skipstone_context* context, skipstone_string path,
                                    const skipstone_option* options, size_t n_options,
                                    skipstone_graph** out, skipstone_error** error);
// Options: lookup.
skipstone_code skipstone_graph_query(const skipstone_graph* graph, skipstone_string cypher,
                                     const skipstone_param* params, size_t n_params,
                                     const skipstone_option* options, size_t n_options,
                                     struct ArrowArrayStream* out, skipstone_error** error);
void skipstone_graph_free(skipstone_graph* graph);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#if defined(__cplusplus) && __cplusplus >= 202002L
#if __has_include("skipstone/table.h") && __has_include(<arrow/result.h>)
#include "skipstone/context.h"
#include "skipstone/error.h"
#include "skipstone/filter.h"
#include "skipstone/gather.h"
#include "skipstone/graph.h"
#include "skipstone/hosts.h"
#include "skipstone/index.h"
#include "skipstone/lake.h"
#include "skipstone/loader.h"
#include "skipstone/pending_append.h"
#include "skipstone/pending_column.h"
#include "skipstone/plan_driver.h"
#include "skipstone/report.h"
#include "skipstone/scan.h"
#include "skipstone/shards.h"
#include "skipstone/table.h"
#include "skipstone/task_plan.h"
#include "skipstone/text.h"
#endif
#endif

#endif
