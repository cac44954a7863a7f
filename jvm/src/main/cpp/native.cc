// The native methods of skipstone.spark.Native. Each is one call of the C interface.
#include <jni.h>

#include <cstdint>
#include <string>
#include <vector>

#include "skipstone/skipstone.h"

namespace {

// The arguments of one call as C takes them, and its error as Java does.
class Call {
 public:
  explicit Call(JNIEnv* env) : env_(env) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  ~Call() {
    skipstone_buffer_free(&buffer_);
    if (error_ == nullptr) return;
    Throw(skipstone_error_code(error_), skipstone_error_message(error_));
    skipstone_error_free(error_);
  }

  skipstone_error** error() { return &error_; }
  skipstone_buffer* buffer() { return &buffer_; }

  // Null for a null or closed handle.
  template <typename Type>
  Type* Get(jobject handle) const {
    if (handle == nullptr) return nullptr;
    static const jfieldID address = env_->GetFieldID(env_->GetObjectClass(handle), "address", "J");
    return At<Type>(env_->GetLongField(handle, address));
  }

  template <typename Type>
  static Type* At(jlong address) {
    return reinterpret_cast<Type*>(static_cast<intptr_t>(address));
  }

  skipstone_string String(jbyteArray bytes) {
    std::vector<char>& copy = strings_.emplace_back(env_->GetArrayLength(bytes));
    env_->GetByteArrayRegion(bytes, 0, static_cast<jsize>(copy.size()),
                             reinterpret_cast<jbyte*>(copy.data()));
    return {copy.data(), copy.size()};
  }

  std::vector<skipstone_string> Strings(jobjectArray array) {
    return Map<skipstone_string>(
        array, [&](jobject bytes) { return String(static_cast<jbyteArray>(bytes)); });
  }

  // From keys and values in turn.
  std::vector<skipstone_option> Options(jobjectArray array) {
    const std::vector<skipstone_string> texts = Strings(array);
    std::vector<skipstone_option> options;
    for (size_t i = 0; i + 1 < texts.size(); i += 2) options.push_back({texts[i], texts[i + 1]});
    return options;
  }

  template <typename Item, typename Convert>
  std::vector<Item> Map(jobjectArray array, const Convert& convert) {
    std::vector<Item> items(env_->GetArrayLength(array));
    for (size_t i = 0; i < items.size(); ++i) {
      jobject item = env_->GetObjectArrayElement(array, static_cast<jsize>(i));
      items[i] = convert(item);
      env_->DeleteLocalRef(item);
    }
    return items;
  }

  // What the call has put into buffer().
  jbyteArray Bytes() const { return error_ ? nullptr : ToJava(buffer_.data, buffer_.size); }

  void Throw(skipstone_code code, const std::string& message) const {
    jbyteArray text = ToJava(message.data(), message.size());
    jclass native = text ? env_->FindClass("skipstone/spark/Native") : nullptr;
    if (native == nullptr) return;
    env_->CallStaticVoidMethod(native, env_->GetStaticMethodID(native, "fail", "(I[B)V"),
                               static_cast<jint>(code), text);
  }

 private:
  jbyteArray ToJava(const char* data, size_t size) const {
    // Java refuses the longest length by itself.
    const auto length = static_cast<jsize>(size < INT32_MAX ? size : INT32_MAX);
    jbyteArray bytes = env_->NewByteArray(length);
    if (bytes) env_->SetByteArrayRegion(bytes, 0, length, reinterpret_cast<const jbyte*>(data));
    return bytes;
  }

  JNIEnv* env_;
  std::vector<std::vector<char>> strings_;
  skipstone_buffer buffer_{};
  skipstone_error* error_ = nullptr;
};

// The address of the handle that `function` makes, after `args`.
template <typename Type, typename Function, typename... Args>
jlong Make(Call& call, Function function, Args... args) {
  Type* made = nullptr;
  function(args..., &made, call.error());
  return reinterpret_cast<intptr_t>(made);
}

const skipstone_option kSpark = {{"host", 4}, {"spark", 5}};

}  // namespace

#define NATIVE(type, name, ...)                                         \
  extern "C" JNIEXPORT type JNICALL Java_skipstone_spark_Native_##name( \
      [[maybe_unused]] JNIEnv* env, jclass, __VA_ARGS__) noexcept

#define FREE(type)                                                \
  NATIVE(void, type##Free, jlong address) {                       \
    skipstone_##type##_free(Call::At<skipstone_##type>(address)); \
  }

FREE(append)
FREE(context)
FREE(expr)
FREE(lake)
FREE(plan)
FREE(run)
FREE(scan)
FREE(table)
FREE(task)

NATIVE(jlong, contextCreate, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_context>(call, skipstone_context_create, pairs.data(), pairs.size());
}

NATIVE(jlong, contextDerive, jobject parent, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_context>(call, skipstone_context_derive,
                                 call.Get<skipstone_context>(parent), pairs.data(), pairs.size());
}

NATIVE(jbyteArray, contextStats, jobject context) {
  Call call(env);
  skipstone_context_stats(call.Get<skipstone_context>(context), call.buffer(), call.error());
  return call.Bytes();
}

NATIVE(jlong, exprColumn, jobjectArray path) {
  Call call(env);
  const auto names = call.Strings(path);
  return Make<skipstone_expr>(call, skipstone_expr_column, names.data(), names.size());
}

NATIVE(jlong, exprValues, jlong type, jlong values, jboolean as_list) {
  Call call(env);
  return Make<skipstone_expr>(call, as_list ? skipstone_expr_list : skipstone_expr_literal,
                              Call::At<ArrowSchema>(type), Call::At<ArrowArray>(values));
}

NATIVE(jlong, exprCall, jbyteArray function, jobjectArray args) {
  Call call(env);
  const auto operands = call.Map<const skipstone_expr*>(
      args, [&](jobject arg) { return call.Get<skipstone_expr>(arg); });
  return Make<skipstone_expr>(call, skipstone_expr_call, call.String(function), operands.data(),
                              operands.size());
}

NATIVE(jlong, tableOpen, jobject context, jobjectArray sources, jobjectArray options) {
  Call call(env);
  const auto paths = call.Strings(sources);
  const auto pairs = call.Options(options);
  return Make<skipstone_table>(call, skipstone_table_open, call.Get<skipstone_context>(context),
                               paths.data(), paths.size(), pairs.data(), pairs.size());
}

NATIVE(jlong, tableSnapshot, jobject table) {
  return skipstone_table_snapshot(Call(env).Get<skipstone_table>(table));
}

NATIVE(jbyteArray, tablePartitioning, jobject table) {
  Call call(env);
  skipstone_table_partitioning(call.Get<skipstone_table>(table), call.buffer(), call.error());
  return call.Bytes();
}

NATIVE(jlong, lakeOpen, jobject context, jbyteArray address, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_lake>(call, skipstone_lake_open, call.Get<skipstone_context>(context),
                              call.String(address), pairs.data(), pairs.size());
}

NATIVE(jbyteArray, lakeTables, jobject lake) {
  Call call(env);
  skipstone_lake_tables(call.Get<skipstone_lake>(lake), nullptr, 0, call.buffer(), call.error());
  return call.Bytes();
}

NATIVE(jlong, lakeTable, jobject lake, jbyteArray name, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_table>(call, skipstone_lake_table, call.Get<skipstone_lake>(lake),
                               call.String(name), pairs.data(), pairs.size());
}

NATIVE(jlong, lakeCreateTable, jobject lake, jbyteArray name, jlong schema, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_table>(call, skipstone_lake_create_table, call.Get<skipstone_lake>(lake),
                               call.String(name), Call::At<ArrowSchema>(schema), pairs.data(),
                               pairs.size());
}

NATIVE(void, lakeDropTable, jobject lake, jbyteArray name) {
  Call call(env);
  skipstone_lake_drop_table(call.Get<skipstone_lake>(lake), call.String(name), call.error());
}

NATIVE(jlong, scanCreate, jobject table, jobject filter, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_scan>(call, skipstone_scan_create, call.Get<skipstone_table>(table),
                              call.Get<skipstone_expr>(filter), nullptr, size_t{0}, pairs.data(),
                              pairs.size());
}

NATIVE(void, scanSchema, jobject scan, jlong schema) {
  Call call(env);
  skipstone_scan_host_schema(call.Get<skipstone_scan>(scan), &kSpark, 1,
                             Call::At<ArrowSchema>(schema), call.error());
}

NATIVE(jlong, scanTranslate, jobject scan, jobject filter, jintArray exact) {
  Call call(env);
  skipstone_expr* ours = nullptr;
  jint is_exact = 0;
  skipstone_scan_host_filter(call.Get<skipstone_scan>(scan), call.Get<skipstone_expr>(filter),
                             &kSpark, 1, &ours, &is_exact, call.error());
  env->SetIntArrayRegion(exact, 0, 1, &is_exact);
  return reinterpret_cast<intptr_t>(ours);
}

NATIVE(jlong, scanPlan, jobject scan, jobjectArray options) {
  Call call(env);
  const auto pairs = call.Options(options);
  return Make<skipstone_plan>(call, skipstone_scan_plan, call.Get<skipstone_scan>(scan),
                              pairs.data(), pairs.size());
}

NATIVE(jint, planSize, jobject plan) {
  return static_cast<jint>(skipstone_plan_size(Call(env).Get<skipstone_plan>(plan)));
}

NATIVE(void, planKeys, jobject plan, jlong type, jlong keys) {
  Call call(env);
  skipstone_plan_keys(call.Get<skipstone_plan>(plan), &kSpark, 1, Call::At<ArrowSchema>(type),
                      Call::At<ArrowArray>(keys), call.error());
}

NATIVE(jlong, planTask, jobject plan, jint index) {
  Call call(env);
  return Make<skipstone_task>(call, skipstone_plan_task, call.Get<skipstone_plan>(plan),
                              static_cast<size_t>(index));
}

NATIVE(jlong, taskRows, jobject task) {
  return skipstone_task_rows(Call(env).Get<skipstone_task>(task));
}

NATIVE(jlong, taskMostRows, jobject task) {
  return skipstone_task_most_rows(Call(env).Get<skipstone_task>(task));
}

NATIVE(jlong, taskBytes, jobject task) {
  return skipstone_task_bytes(Call(env).Get<skipstone_task>(task));
}

NATIVE(jbyteArray, taskSerialize, jobject task) {
  Call call(env);
  skipstone_task_serialize(call.Get<skipstone_task>(task), call.buffer(), call.error());
  return call.Bytes();
}

NATIVE(jlong, taskDeserialize, jobject context, jbyteArray bytes) {
  Call call(env);
  return Make<skipstone_task>(call, skipstone_task_deserialize,
                              call.Get<skipstone_context>(context), call.String(bytes));
}

NATIVE(jlong, taskStream, jobject task, jlong stream) {
  Call call(env);
  return Make<skipstone_run>(call, skipstone_task_stream, call.Get<skipstone_task>(task), &kSpark,
                             size_t{1}, Call::At<ArrowArrayStream>(stream));
}

NATIVE(void, runCancel, jobject run) { skipstone_run_cancel(Call(env).Get<skipstone_run>(run)); }

NATIVE(void, runStatus, jobject run) {
  Call call(env);
  skipstone_run_status(call.Get<skipstone_run>(run), call.error());
}

NATIVE(jlong, streamCount, jlong address) {
  auto* const stream = Call::At<ArrowArrayStream>(address);
  for (jlong rows = 0;;) {
    ArrowArray batch{};
    if (stream->get_next(stream, &batch) != 0) {
      Call(env).Throw(SKIPSTONE_ERROR_OTHER, stream->get_last_error(stream));
      return 0;
    }
    if (batch.release == nullptr) return rows;
    rows += batch.length;
    batch.release(&batch);
  }
}

NATIVE(jlong, appendBegin, jobject table, jboolean overwrite, jobject where, jobjectArray options,
       jobjectArray instructions) {
  Call call(env);
  const auto pairs = call.Options(options);
  auto* const target = call.Get<skipstone_table>(table);
  skipstone_append* append = nullptr;
  if (overwrite) {
    skipstone_overwrite_begin(target, call.Get<skipstone_expr>(where), pairs.data(), pairs.size(),
                              &append, call.buffer(), call.error());
  } else {
    skipstone_append_begin(target, pairs.data(), pairs.size(), &append, call.buffer(),
                           call.error());
  }
  if (jbyteArray bytes = call.Bytes()) env->SetObjectArrayElement(instructions, 0, bytes);
  return reinterpret_cast<intptr_t>(append);
}

NATIVE(jbyteArray, appendAddColumns, jobject append, jlong schema) {
  Call call(env);
  skipstone_append_add_columns(call.Get<skipstone_append>(append), Call::At<ArrowSchema>(schema),
                               call.buffer(), call.error());
  return call.Bytes();
}

NATIVE(jbyteArray, appendWrite, jobject context, jbyteArray instructions, jlong stream) {
  Call call(env);
  skipstone_append_write(call.Get<skipstone_context>(context), call.String(instructions),
                         Call::At<ArrowArrayStream>(stream), call.buffer(), call.error());
  return call.Bytes();
}

NATIVE(void, appendCommit, jobject append, jobjectArray receipts) {
  Call call(env);
  const auto all = call.Strings(receipts);
  skipstone_append_commit(call.Get<skipstone_append>(append), all.data(), all.size(), nullptr,
                          call.error());
}
