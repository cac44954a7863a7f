// Counts the rows that match a filter as they stream by, and prints what it cost to find them.
//
//   scan events/ "id BETWEEN 1000 AND 1009"
//   scan ducklake:sqlite:lake.db "id < 10" events
#include <inttypes.h>
#include <skipstone/skipstone.h>
#include <stdio.h>
#include <stdlib.h>

static skipstone_error* error;

static void check(skipstone_code code) {
  if (code == SKIPSTONE_OK) return;
  fprintf(stderr, "%s\n", skipstone_error_message(error));
  skipstone_error_free(error);
  exit(1);
}

static skipstone_table* open_table(skipstone_string source, const char* name_in_lake) {
  skipstone_table* table;
  skipstone_lake* lake;
  if (name_in_lake == NULL) {
    check(skipstone_table_open(NULL, &source, 1, NULL, 0, &table, &error));
    return table;
  }
  check(skipstone_lake_open(NULL, source, NULL, 0, &lake, &error));
  check(skipstone_lake_table(lake, skipstone_text(name_in_lake), NULL, 0, &table, &error));
  skipstone_lake_free(lake);
  return table;
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    fprintf(stderr, "usage: scan SOURCE FILTER [TABLE]\n");
    return 2;
  }
  skipstone_table* table = open_table(skipstone_text(argv[1]), argv[3]);
  const skipstone_option where = {skipstone_text("where"), skipstone_text(argv[2])};
  skipstone_scan* scan;
  check(skipstone_scan_create(table, NULL, NULL, 0, &where, 1, &scan, &error));

  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  skipstone_run* run;
  int64_t rows = 0;
  check(skipstone_scan_stream(scan, NULL, 0, &stream, &run, &error));
  while (stream.get_next(&stream, &batch) == 0 && batch.release != NULL) {
    rows += batch.length;
    batch.release(&batch);
  }
  stream.release(&stream);
  check(skipstone_run_status(run, &error));

  skipstone_buffer stats;
  check(skipstone_run_stats(run, &stats, &error));
  printf("%" PRId64 " rows, from %s\n", rows, stats.data);
  skipstone_buffer_free(&stats);
  skipstone_run_free(run);
  skipstone_scan_free(scan);
  skipstone_table_free(table);
  return 0;
}
