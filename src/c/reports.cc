#include "c/reports.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdint>
#include <string_view>

#include "base/display.h"

namespace skipstone::c {
namespace {

class JsonReport {
 public:
  void Text(std::string_view text) { writer_.String(text.data(), text.size()); }

  void Field(const char* name, int64_t number) {
    writer_.Key(name);
    writer_.Int64(number);
  }

  void Field(const char* name, std::string_view text) {
    writer_.Key(name);
    Text(Escaped(text));
  }

  template <typename Value>
  JsonReport& Object(const Value& value) {
    writer_.StartObject();
    Fields(value);
    writer_.EndObject();
    return *this;
  }

  // Without a name, it is the whole report.
  template <typename Item, typename Put>
  JsonReport& List(const char* name, const std::vector<Item>& items, const Put& put) {
    if (name != nullptr) writer_.Key(name);
    writer_.StartArray();
    for (const Item& item : items) put(item);
    writer_.EndArray();
    return *this;
  }

  void Fields(const Stats& stats) {
    Field("data_files_opened", stats.data_files_opened);
    Field("delete_files_opened", stats.delete_files_opened);
    Field("footers_read", stats.footers_read);
    Field("pages_read", stats.pages_read);
    Field("read_calls", stats.read_calls);
    Field("bytes_read", stats.bytes_read);
    Field("fallback_decodes", stats.fallback_decodes);
    Field("bytes_written", stats.bytes_written);
    Field("manifests_read", stats.manifests_read);
  }

  void Fields(const Context& context) {
    Fields(context.stats());
    Field("memory_in_use", context.memory_in_use());
    Field("peak_memory", context.peak_memory());
  }

  void Fields(const WriteResult& result) {
    Field("snapshot_id", result.snapshot_id);
    Field("rows_inserted", result.rows_inserted);
    Field("first_row_id", result.first_row_id);
  }

  void Fields(const ExplainLevel& level) {
    Field("unit", level.unit);
    Field("evidence", level.evidence);
    Field("total", level.total);
    Field("skipped", level.skipped);
    Field("fully_matched", level.fully_matched);
  }

  void Fields(const IndexCoverage& coverage) {
    Field("column", coverage.column);
    Field("kind", KindName(coverage.kind));
    Field("files_covered", coverage.files_covered);
    Field("files_total", coverage.files_total);
  }

  void Fields(const Explanation& explanation) {
    const auto object = [&](const auto& item) { Object(item); };
    List("levels", explanation.levels, object);
    Field("rows_to_read", explanation.rows_to_read);
    Field("rows_fully_matched", explanation.rows_fully_matched);
    Field("bytes_to_read", explanation.bytes_to_read);
    Field("bytes_in_files", explanation.bytes_in_files);
    List("notes", explanation.notes, [&](const std::string& note) { Text(Escaped(note)); });
    List("coverage", explanation.coverage, object);
  }

  std::string text() const { return {buffer_.GetString(), buffer_.GetSize()}; }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace

std::string ToJson(const Context& context) { return JsonReport().Object(context).text(); }
std::string ToJson(const Explanation& explanation) {
  return JsonReport().Object(explanation).text();
}
std::string ToJson(const Stats& stats) { return JsonReport().Object(stats).text(); }
std::string ToJson(const WriteResult& result) { return JsonReport().Object(result).text(); }

std::string ToJson(const std::vector<std::string>& names) {
  JsonReport report;
  return report.List(nullptr, names, [&](const std::string& name) { report.Text(name); }).text();
}

}  // namespace skipstone::c
