// The C interface, from C. Its argument is the folder examples/graph.
#define _XOPEN_SOURCE 700
#include <ftw.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

static char folder[] = "/tmp/skipstone-c-XXXXXX";
static const char* example;
static skipstone_lake* lake;
static skipstone_table* table;  // Its ids are 0 to 2,999, in three files.

// Lasts until the next call.
static skipstone_string path(const char* prefix, const char* parent, const char* name) {
  static char text[4096];
  snprintf(text, sizeof text, "%s%s/%s", prefix, parent, name);
  return skipstone_text(text);
}

static skipstone_scan* scan_with(const skipstone_option* options, size_t n_options) {
  skipstone_scan* scan;
  OK(skipstone_scan_create(table, NULL, NULL, 0, options, n_options, &scan, &error));
  return scan;
}

// These two free `scan`.
static int64_t count_of(skipstone_scan* scan) {
  int64_t count;
  OK(skipstone_scan_count(scan, &count, &error));
  skipstone_scan_free(scan);
  return count;
}

static int scan_gives(skipstone_scan* scan, const int64_t* wanted, size_t count) {
  struct ArrowArrayStream stream;
  OK(skipstone_scan_stream(scan, NULL, 0, &stream, NULL, &error));
  skipstone_scan_free(scan);
  return gives(&stream, wanted, count);
}

static skipstone_buffer write_ids(skipstone_buffer instructions, int64_t first, int64_t end) {
  struct ArrowArrayStream rows = id_stream(first, end);
  skipstone_buffer receipt;
  OK(skipstone_append_write(NULL, view(instructions), &rows, &receipt, &error));
  CHECK(rows.release == NULL);
  return receipt;
}

// This program, run again as a writer: its input is the instructions, and its output the receipt.
static int be_a_writer(void) {
  static char bytes[1 << 16];
  const skipstone_buffer instructions = {bytes, fread(bytes, 1, sizeof bytes, stdin)};
  skipstone_buffer receipt = write_ids(instructions, 1000, 2000);
  fwrite(receipt.data, 1, receipt.size, stdout);
  skipstone_buffer_free(&receipt);
  return 0;
}

static skipstone_string receipt_of_another_process(skipstone_buffer instructions) {
  static char bytes[1 << 16], command[8192];
  FILE* file = fopen(path("", folder, "instructions").data, "wb");
  fwrite(instructions.data, 1, instructions.size, file);
  fclose(file);
  snprintf(command, sizeof command, "/proc/%d/exe < %s/instructions", (int)getpid(), folder);
  FILE* writer = popen(command, "r");
  const skipstone_string receipt = {bytes, fread(bytes, 1, sizeof bytes, writer)};
  CHECK(pclose(writer) == 0);
  return receipt;
}

static void appends_across_processes(void) {
  struct ArrowSchema schema = id_schema();
  OK(skipstone_lake_open(NULL, path("ducklake:sqlite:", folder, "lake.db"),
                         OPTIONS(PAIR("create", "true")), &lake, &error));
  OK(skipstone_lake_create_table(lake, skipstone_text("t"), &schema, NULL, 0, &table, &error));
  const int64_t empty = skipstone_table_snapshot(table);

  skipstone_append* append;
  skipstone_buffer instructions, result;
  OK(skipstone_append_begin(table, NULL, 0, &append, &instructions, &error));
  skipstone_buffer first = write_ids(instructions, 0, 1000);
  skipstone_buffer last = write_ids(instructions, 2000, 3000);
  const skipstone_string receipts[] = {view(first), receipt_of_another_process(instructions),
                                       view(last), view(first)};
  OK(skipstone_append_commit(append, receipts, 4, &result, &error));
  CHECK(holds(&result, "\"rows_inserted\":3000"));
  CHECK(skipstone_table_snapshot(table) == empty + 1);
  FAILS(ARGUMENT, "has ended", skipstone_append_commit(append, NULL, 0, NULL, &error));
  skipstone_buffer_free(&first);
  skipstone_buffer_free(&last);
  skipstone_buffer_free(&instructions);
  skipstone_append_free(append);
}

static void sees_a_lakes_history(void) {
  skipstone_buffer names;
  OK(skipstone_lake_tables(lake, NULL, 0, &names, &error));
  CHECK(holds(&names, "[\"t\"]"));
  CHECK(count_of(scan_with(OPTIONS(PAIR("changes_start", "2"), PAIR("changes_end", "2")))) == 3000);

  skipstone_table* old;
  skipstone_scan* scan;
  OK(skipstone_lake_table(lake, skipstone_text("t"), OPTIONS(PAIR("snapshot", "1")), &old, &error));
  OK(skipstone_scan_create(old, NULL, NULL, 0, NULL, 0, &scan, &error));
  skipstone_table_free(old);
  CHECK(count_of(scan) == 0);

  struct ArrowSchema schema = id_schema();
  OK(skipstone_lake_create_table(lake, skipstone_text("u"), &schema, NULL, 0, &old, &error));
  OK(skipstone_lake_drop_table(lake, skipstone_text("u"), &error));
  skipstone_table_free(old);
  FAILS(CATALOG, "u", skipstone_lake_table(lake, skipstone_text("u"), NULL, 0, &old, &error));
}

static void scans(void) {
  CHECK(scan_gives(scan_with(OPTIONS(PAIR("where", "id IN (5, 2500)"), PAIR("ordered", "true"))),
                   VALUES(5, 2500)));
  CHECK(scan_gives(scan_with(OPTIONS(PAIR("no_columns", "true"), PAIR("computed.twice", "id * 2"),
                                     PAIR("order_by", "id DESC"), PAIR("limit", "2"))),
                   VALUES(5998, 5996)));

  struct ArrowSchema schema;
  skipstone_buffer report;
  skipstone_scan* scan = scan_with(OPTIONS(PAIR("where", "id = 7"), PAIR("column", "rowid")));
  OK(skipstone_scan_schema(scan, &schema, &error));
  CHECK(schema.n_children == 1 && strcmp(schema.children[0]->name, "rowid") == 0);
  schema.release(&schema);
  OK(skipstone_scan_explain(scan, &report, &error));
  CHECK(holds(&report, "\"total\":3,\"skipped\":2"));
  CHECK(count_of(scan) == 1);
}

static void filters_by_trees_and_parameters(void) {
  const skipstone_string name = skipstone_text("id");
  struct ArrowSchema type = id_type(), list_type = id_type();
  struct ArrowArray one = ids(12, 13, 0), several = ids(10, 15, 0);
  skipstone_expr *id, *twelve, *list, *limit, *other;
  OK(skipstone_expr_column(&name, 1, &id, &error));
  OK(skipstone_expr_literal(&type, &one, &twelve, &error));
  OK(skipstone_expr_list(&list_type, &several, &list, &error));
  OK(skipstone_expr_double(13.5, &limit, &error));
  OK(skipstone_expr_call(skipstone_text("not_equal"), ARRAY(const skipstone_expr*, id, twelve),
                         &other, &error));

  skipstone_scan* scan;
  const skipstone_param params[] = {{skipstone_text("ids"), list}, {skipstone_text("top"), limit}};
  OK(skipstone_scan_create(table, other, params, 2,
                           OPTIONS(PAIR("where", "id IN $ids AND id < $top")), &scan, &error));
  CHECK(scan_gives(scan, VALUES(10, 11, 13)));
  const skipstone_param no_literal = {name, other};
  FAILS(ARGUMENT, "must be a literal",
        skipstone_scan_create(table, NULL, &no_literal, 1, NULL, 0, &scan, &error));
  skipstone_expr* const all[] = {id, twelve, list, limit, other, NULL};
  for (size_t i = 0; i < 6; ++i) skipstone_expr_free(all[i]);
}

// Frees `filter`.
static int64_t count_where(skipstone_expr* filter) {
  skipstone_scan* scan;
  OK(skipstone_scan_create(table, filter, NULL, 0, NULL, 0, &scan, &error));
  skipstone_expr_free(filter);
  return count_of(scan);
}

static void builds_plain_values_and_casts(void) {
  skipstone_expr *filter, *id, *fraction, *number;
  OK(skipstone_expr_boolean(2, &filter, &error));
  CHECK(count_where(filter) == 3000);
  OK(skipstone_expr_boolean(0, &filter, &error));
  CHECK(count_where(filter) == 0);

  const skipstone_string name = skipstone_text("id"), less = skipstone_text("less");
  OK(skipstone_expr_column(&name, 1, &id, &error));
  OK(skipstone_expr_integer(7, &number, &error));
  OK(skipstone_expr_call(less, ARRAY(const skipstone_expr*, id, number), &filter, &error));
  CHECK(count_where(filter) == 7);
  skipstone_expr_free(number);

  OK(skipstone_expr_null(&number, &error));
  OK(skipstone_expr_call(skipstone_text("is_distinct_from"),
                         ARRAY(const skipstone_expr*, id, number), &filter, &error));
  CHECK(count_where(filter) == 3000);
  skipstone_expr_free(number);

  struct ArrowSchema type = id_type();
  OK(skipstone_expr_double(11.7, &fraction, &error));
  OK(skipstone_expr_cast(fraction, &type, &number, &error));
  CHECK(type.release == NULL);
  OK(skipstone_expr_call(skipstone_text("equal"), ARRAY(const skipstone_expr*, id, number), &filter,
                         &error));
  CHECK(count_where(filter) == 1);
  skipstone_expr_free(number);
  skipstone_expr_free(fraction);
  skipstone_expr_free(id);
}

static void refreshes_a_table(void) {
  skipstone_table* old;
  struct ArrowSchema schema;
  OK(skipstone_lake_table(lake, skipstone_text("t"), OPTIONS(PAIR("snapshot", "1")), &old, &error));
  OK(skipstone_table_schema(old, &schema, &error));
  CHECK(schema.n_children == 1 && strcmp(schema.children[0]->name, "id") == 0);
  schema.release(&schema);
  OK(skipstone_table_refresh(old, &error));
  CHECK(skipstone_table_snapshot(old) >= skipstone_table_snapshot(table));
  skipstone_table_free(old);
}

static void looks_for_duckdb_where_it_is_told(void) {
  FAILS(ARGUMENT, "empty", skipstone_set_duckdb_library(skipstone_text(""), &error));
  OK(skipstone_set_duckdb_library(path("", folder, "no-duckdb.so"), &error));
  FILE* file = fopen(path("", folder, "duck.db").data, "wb");
  fputs("checksumDUCK, and no more of such a file", file);
  fclose(file);
  skipstone_lake* other;
  FAILS(CATALOG, "no-duckdb.so",
        skipstone_lake_open(NULL, path("ducklake:", folder, "duck.db"), NULL, 0, &other, &error));
}

static void aggregates_and_takes(void) {
  struct ArrowArrayStream rows;
  skipstone_scan* scan = scan_with(OPTIONS(PAIR("where", "id >= 500")));
  OK(skipstone_scan_aggregate(scan, OPTIONS(PAIR("aggregate.least", "min(id)")), &rows, &error));
  CHECK(gives(&rows, VALUES(500)));
  OK(skipstone_scan_aggregate(scan,
                              OPTIONS(PAIR("aggregate.n", "count(*)"),
                                      PAIR("group_by.k", "id // 1000"), PAIR("sorted", "true")),
                              &rows, &error));
  CHECK(gives(&rows, VALUES(0, 1, 2)));
  skipstone_scan_free(scan);

  skipstone_buffer bytes;
  skipstone_table* copy;
  OK(skipstone_table_serialize(table, &bytes, &error));
  OK(skipstone_table_deserialize(NULL, view(bytes), &copy, &error));
  OK(skipstone_table_take(copy, VALUES(2007, 3, 9999, 2007), OPTIONS(PAIR("missing", "skip")),
                          &rows, &error));
  CHECK(gives(&rows, VALUES(2007, 3, 2007)));
  FAILS(ROW_ID, "9999", skipstone_table_take(copy, VALUES(9999), NULL, 0, &rows, &error));
  skipstone_buffer_free(&bytes);
  skipstone_table_free(copy);
}

static void reads_tasks(void) {
  skipstone_plan* plan;
  skipstone_task* task;
  skipstone_scan* scan = scan_with(OPTIONS(PAIR("where", "id IN (1, 2001)")));
  OK(skipstone_scan_plan(scan, OPTIONS(PAIR("task_bytes", "1")), &plan, &error));
  skipstone_scan_free(scan);
  CHECK(skipstone_plan_size(plan) == 2);
  for (size_t i = 0; i < 2; ++i) {
    skipstone_buffer bytes;
    struct ArrowArrayStream rows;
    OK(skipstone_plan_task(plan, i, &task, &error));
    CHECK(skipstone_task_rows(task) == -1 && skipstone_task_bytes(task) > 0);
    OK(skipstone_task_serialize(task, &bytes, &error));
    skipstone_task_free(task);
    OK(skipstone_task_deserialize(NULL, view(bytes), &task, &error));
    OK(skipstone_task_stream(task, OPTIONS(PAIR("host", "spark")), &rows, NULL, &error));
    skipstone_task_free(task);
    CHECK(gives(&rows, VALUES(1 + 2000 * (int64_t)i)));
    skipstone_buffer_free(&bytes);
  }
  FAILS(ARGUMENT, "no task 2", skipstone_plan_task(plan, 2, &task, &error));
  skipstone_plan_free(plan);
}

static void a_sorted_task_gives_the_first_rows_of_its_files(void) {
  skipstone_plan* plan;
  skipstone_task* task;
  struct ArrowArrayStream rows;
  skipstone_scan* scan = scan_with(OPTIONS(PAIR("order_by", "id DESC"), PAIR("limit", "2")));
  OK(skipstone_scan_plan(scan, NULL, 0, &plan, &error));
  skipstone_scan_free(scan);
  CHECK(skipstone_plan_size(plan) == 1);
  OK(skipstone_plan_task(plan, 0, &task, &error));
  skipstone_plan_free(plan);
  OK(skipstone_task_stream(task, NULL, 0, &rows, NULL, &error));
  skipstone_task_free(task);
  CHECK(gives(&rows, VALUES(2999, 2998)));
}

static void gives_each_tasks_shard_key(void) {
  struct ArrowSchema schema = id_schema();
  skipstone_table* parts;
  skipstone_append* append;
  skipstone_buffer instructions;
  OK(skipstone_lake_create_table(lake, skipstone_text("parts"), &schema,
                                 OPTIONS(PAIR("partition_by", "id")), &parts, &error));
  OK(skipstone_append_begin(parts, NULL, 0, &append, &instructions, &error));
  skipstone_buffer receipt = write_ids(instructions, 5, 8);
  OK(skipstone_append_commit(append, ARRAY(skipstone_string, view(receipt)), NULL, &error));

  skipstone_scan* scan;
  skipstone_plan* plan;
  struct ArrowArray keys;
  OK(skipstone_scan_create(parts, NULL, NULL, 0, NULL, 0, &scan, &error));
  OK(skipstone_scan_plan(scan, OPTIONS(PAIR("shard_by", "id")), &plan, &error));
  OK(skipstone_plan_keys(plan, NULL, 0, &schema, &keys, &error));
  CHECK(skipstone_plan_size(plan) == 3 && keys.length == 3 && keys.n_children == 1);
  for (size_t i = 0; i < 3; ++i) {
    const int64_t* key = (const int64_t*)keys.children[0]->buffers[1] + keys.children[0]->offset;
    skipstone_task* task;
    struct ArrowArrayStream rows;
    OK(skipstone_plan_task(plan, i, &task, &error));
    OK(skipstone_task_stream(task, NULL, 0, &rows, NULL, &error));
    CHECK(gives(&rows, key + i, 1));
    skipstone_task_free(task);
  }
  keys.release(&keys);
  schema.release(&schema);
  skipstone_plan_free(plan);
  skipstone_scan_free(scan);
  skipstone_buffer_free(&receipt);
  skipstone_buffer_free(&instructions);
  skipstone_append_free(append);
  skipstone_table_free(parts);
}

static void a_cancelled_stream_never_seems_to_end(void) {
  struct ArrowArrayStream rows;
  struct ArrowArray batch;
  skipstone_run* run;
  skipstone_scan* scan = scan_with(NULL, 0);
  OK(skipstone_scan_stream(scan, NULL, 0, &rows, &run, &error));
  CHECK(rows.get_next(&rows, &batch) == 0);
  OK(skipstone_run_status(run, &error));
  batch.release(&batch);
  skipstone_run_cancel(run);
  CHECK(rows.get_next(&rows, &batch) != 0 && rows.get_next(&rows, &batch) != 0);
  rows.release(&rows);
  FAILS(CANCELLED, "interrupted", skipstone_run_status(run, &error));
  skipstone_run_free(run);
  CHECK(count_of(scan) == 3000);
}

static pthread_mutex_t going_on = PTHREAD_MUTEX_INITIALIZER;

static void* keep_cancelling(void* context) {
  while (pthread_mutex_trylock(&going_on) != 0) {
    skipstone_context_cancel(context);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  pthread_mutex_unlock(&going_on);
  return NULL;
}

static void a_context_cancels_only_its_own_calls(void) {
  skipstone_context *parent, *context;
  skipstone_graph* graph;
  struct ArrowArrayStream rows;
  OK(skipstone_context_create(OPTIONS(PAIR("threads", "2")), &parent, &error));
  OK(skipstone_context_derive(parent, NULL, 0, &context, &error));
  OK(skipstone_graph_load(context, path("", example, "graph.json"), NULL, 0, &graph, &error));

  pthread_t thread;
  pthread_mutex_lock(&going_on);
  CHECK(pthread_create(&thread, NULL, keep_cancelling, context) == 0);
  const skipstone_string endless = skipstone_text(
      "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b WITH a, b WHERE a = -b RETURN a");
  FAILS(CANCELLED, "", skipstone_graph_query(graph, endless, NULL, 0, NULL, 0, &rows, &error));
  CHECK(count_of(scan_with(NULL, 0)) == 3000);
  pthread_mutex_unlock(&going_on);
  CHECK(pthread_join(thread, NULL) == 0);

  OK(skipstone_graph_query(graph, skipstone_text("RETURN 1"), NULL, 0, NULL, 0, &rows, &error));
  CHECK(gives(&rows, VALUES(1)));
  skipstone_context_free(parent);
  skipstone_context_free(context);
  skipstone_graph_free(graph);
}

static void queries_a_graph(void) {
  skipstone_graph* graph;
  skipstone_expr* name;
  struct ArrowArrayStream rows;
  OK(skipstone_graph_load(NULL, path("", example, "graph.json"), NULL, 0, &graph, &error));
  OK(skipstone_expr_text(skipstone_text("Town Hall"), &name, &error));
  const skipstone_param param = {skipstone_text("name"), name};
  const char* cypher = "MATCH (:Stop {name: $name})-[:link]->(b) RETURN b.id ORDER BY b.id";
  OK(skipstone_graph_query(graph, skipstone_text(cypher), &param, 1, NULL, 0, &rows, &error));
  CHECK(gives(&rows, VALUES(5, 7)));
  FAILS(QUERY, "",
        skipstone_graph_query(graph, skipstone_text("MATCH ("), NULL, 0, NULL, 0, &rows, &error));
  skipstone_expr_free(name);
  skipstone_graph_free(graph);
}

static void refuses_bad_input(void) {
  const struct {
    skipstone_option option;
    skipstone_code code;
  } cases[] = {
      {PAIR("where", "id >"), SKIPSTONE_ERROR_FILTER},
      {PAIR("column", "absent"), SKIPSTONE_ERROR_SCHEMA},
      {PAIR("limit", "3 "), SKIPSTONE_ERROR_ARGUMENT},
      {PAIR("limit", "-1"), SKIPSTONE_ERROR_ARGUMENT},
      {PAIR("ordered", "yes"), SKIPSTONE_ERROR_ARGUMENT},
      {PAIR("changes_start", "1"), SKIPSTONE_ERROR_ARGUMENT},
      {PAIR("filter", "id = 1"), SKIPSTONE_ERROR_ARGUMENT},
      {{skipstone_text("where"), {NULL, 3}}, SKIPSTONE_ERROR_ARGUMENT},
  };
  skipstone_scan* scan = NULL;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
    CHECK(skipstone_scan_create(table, NULL, NULL, 0, &cases[i].option, 1, &scan, NULL) ==
          cases[i].code);
  }
  FAILS(ARGUMENT, "more than once",
        skipstone_scan_create(table, NULL, NULL, 0, OPTIONS(PAIR("where", "a"), PAIR("where", "b")),
                              &scan, &error));
  FAILS(ARGUMENT, "NULL", skipstone_scan_create(NULL, NULL, NULL, 0, NULL, 0, &scan, &error));
  CHECK(scan == NULL);

  skipstone_table* absent;
  const skipstone_string source = path("", folder, "absent.parquet");
  FAILS(FILE, "absent", skipstone_table_open(NULL, &source, 1, NULL, 0, &absent, &error));

  skipstone_expr* expr;
  struct ArrowSchema type = id_type();
  struct ArrowArray two = ids(0, 2, 0);
  FAILS(ARGUMENT, "NULL", skipstone_expr_literal(&type, &two, NULL, &error));
  CHECK(type.release == NULL && two.release == NULL);
  FAILS(ARGUMENT, "UTF-8", skipstone_expr_text(skipstone_text("\xff"), &expr, &error));
}

static void shutting_down_is_final(void) {
  int64_t count;
  skipstone_scan* scan = scan_with(OPTIONS(PAIR("where", "id % 2 = 0")));
  skipstone_shutdown();
  FAILS(CANCELLED, "shut down", skipstone_scan_count(scan, &count, &error));
  skipstone_scan_free(scan);
}

static int remove_entry(const char* name, const struct stat* status, int kind, struct FTW* walk) {
  (void)status, (void)kind, (void)walk;
  return remove(name);
}

int main(int argc, char** argv) {
  if (argc == 1) return be_a_writer();
  example = argv[1];
  CHECK(mkdtemp(folder) != NULL);
  appends_across_processes();
  sees_a_lakes_history();
  scans();
  filters_by_trees_and_parameters();
  builds_plain_values_and_casts();
  refreshes_a_table();
  looks_for_duckdb_where_it_is_told();
  aggregates_and_takes();
  reads_tasks();
  a_sorted_task_gives_the_first_rows_of_its_files();
  gives_each_tasks_shard_key();
  a_cancelled_stream_never_seems_to_end();
  a_context_cancels_only_its_own_calls();
  queries_a_graph();
  refuses_bad_input();
  shutting_down_is_final();
  skipstone_lake_free(lake);
  skipstone_table_free(table);
  return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
