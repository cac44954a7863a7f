// Checks, options and Arrow data of one int64 column, for tests in C.
#pragma once

#include <skipstone/skipstone.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                              \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                        \
    }                                                                 \
  } while (0)

// The call must have `&error` as its last argument.
#define OK(call)                                                                          \
  do {                                                                                    \
    skipstone_error* error = NULL;                                                        \
    if ((call) != SKIPSTONE_OK) {                                                         \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, skipstone_error_message(error)); \
      exit(1);                                                                            \
    }                                                                                     \
  } while (0)

#define FAILS(code, words, call)                                  \
  do {                                                            \
    skipstone_error* error = NULL;                                \
    CHECK((call) == SKIPSTONE_ERROR_##code);                      \
    CHECK(skipstone_error_code(error) == SKIPSTONE_ERROR_##code); \
    CHECK(strstr(skipstone_error_message(error), words) != NULL); \
    skipstone_error_free(error);                                  \
  } while (0)

#define PAIR(key, value) {skipstone_text(key), skipstone_text(value)}
// An array and its length, as two arguments.
#define ARRAY(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define OPTIONS(...) ARRAY(skipstone_option, __VA_ARGS__)
#define VALUES(...) ARRAY(int64_t, __VA_ARGS__)

static inline skipstone_string view(skipstone_buffer buffer) {
  return (skipstone_string){buffer.data, buffer.size};
}

// Frees `buffer`.
static inline int holds(skipstone_buffer* buffer, const char* words) {
  const int found = strstr(buffer->data, words) != NULL;
  if (!found) fprintf(stderr, "%s\n", buffer->data);
  skipstone_buffer_free(buffer);
  return found;
}

// Whether the first column, of int64, has exactly these values. Releases `stream`.
static inline int gives(struct ArrowArrayStream* stream, const int64_t* wanted, size_t count) {
  size_t seen = 0;
  int same = 1;
  for (;;) {
    struct ArrowArray batch;
    CHECK(stream->get_next(stream, &batch) == 0);
    if (batch.release == NULL) break;
    const struct ArrowArray* column = batch.children[0];
    const int64_t* values = (const int64_t*)column->buffers[1] + column->offset;
    for (int64_t i = 0; i < batch.length; ++i, ++seen) {
      same = same && seen < count && values[i] == wanted[seen];
    }
    batch.release(&batch);
  }
  stream->release(stream);
  return same && seen == count;
}

static inline void release_schema(struct ArrowSchema* schema) {
  free(schema->private_data);
  schema->release = NULL;
}

static inline void release_array(struct ArrowArray* array) {
  free(array->private_data);
  array->release = NULL;
}

static inline struct ArrowSchema id_type(void) {
  return (struct ArrowSchema){
      .format = "l", .name = "id", .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
}

static inline struct ArrowSchema id_schema(void) {
  struct {
    struct ArrowSchema child, *children[1];
  }* held = malloc(sizeof *held);
  held->child = id_type();
  held->children[0] = &held->child;
  return (struct ArrowSchema){.format = "+s",
                              .name = "",
                              .n_children = 1,
                              .children = held->children,
                              .release = release_schema,
                              .private_data = held};
}

// The numbers from `first` up to, but not including, `end`: as a column, or as a batch of it.
static inline struct ArrowArray ids(int64_t first, int64_t end, int as_batch) {
  struct {
    struct ArrowArray child, *children[1];
    const void* buffers[2];
    int64_t values[];
  }* held = malloc(sizeof *held + (size_t)(end - first) * sizeof(int64_t));
  for (int64_t id = first; id < end; ++id) held->values[id - first] = id;
  held->buffers[0] = NULL;
  held->buffers[1] = held->values;
  held->child = (struct ArrowArray){
      .length = end - first, .n_buffers = 2, .buffers = held->buffers, .release = release_array};
  held->children[0] = &held->child;
  struct ArrowArray array = held->child;
  array.private_data = held;
  if (as_batch) {
    array.n_buffers = array.n_children = 1;
    array.children = held->children;
  }
  return array;
}

static inline int get_id_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  (void)stream;
  *out = id_schema();
  return 0;
}

static inline int get_ids(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  struct ArrowArray* batch = stream->private_data;
  *out = *batch;
  batch->release = NULL;
  return 0;
}

static inline const char* get_no_error(struct ArrowArrayStream* stream) {
  (void)stream;
  return NULL;
}

static inline void release_stream(struct ArrowArrayStream* stream) {
  struct ArrowArray* batch = stream->private_data;
  if (batch->release != NULL) batch->release(batch);
  free(batch);
  stream->release = NULL;
}

static inline struct ArrowArrayStream id_stream(int64_t first, int64_t end) {
  struct ArrowArray* batch = malloc(sizeof *batch);
  *batch = ids(first, end, 1);
  return (struct ArrowArrayStream){get_id_schema, get_ids, get_no_error, release_stream, batch};
}
