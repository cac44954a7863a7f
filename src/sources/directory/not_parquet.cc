#include "sources/directory/not_parquet.h"

#include <arrow/buffer.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace skipstone::directory {
namespace {

constexpr std::string_view kOpenAsLake =
    "; if it is a lake's catalog, open it with Lake(address).table(name)";
constexpr std::string_view kLoadIt = "; skipstone load makes a lake's table of it";

struct OtherFormat {
  std::string_view name;
  std::string_view advice;
};

// The name is empty if the format is not known.
OtherFormat RecognizeFormat(std::string_view head, std::string_view path) {
  constexpr size_t kDuckDbMagicOffset = 8;
  if (head.starts_with("PAR")) return {};
  if (head.starts_with("SQLite format 3")) return {"a SQLite database", kOpenAsLake};
  if (head.find("DUCK") == kDuckDbMagicOffset) return {"a DuckDB database", kOpenAsLake};
  if (head.starts_with("ARROW1")) return {"an Arrow file", kLoadIt};

  std::string name = arrow::internal::AsciiToLower(path);
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.resize(name.rfind('.'));
  const auto is_called = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](auto ending) { return name.ends_with(ending); });
  };
  if (is_called({".csv", ".tsv"})) return {"a CSV file", kLoadIt};
  if (is_called({".json", ".jsonl", ".ndjson"})) return {"a JSON file", kLoadIt};
  if (is_called({".arrow", ".arrows", ".feather"})) return {"an Arrow file", kLoadIt};
  if (is_called({".lance"})) return {"part of a Lance dataset"};
  if (head.starts_with("ORC")) return {"an ORC file"};
  if (head.starts_with("Obj\x01")) return {"an Avro file"};

  const bool is_text = std::ranges::none_of(head, [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  });
  if (is_text && head.find('\n') != head.npos) return {"text, such as CSV or JSON", kLoadIt};
  return {};
}

}  // namespace

Result<parquet::FileSummary> SummarizeOrNameFormat(io::InputFile& file) {
  auto summary = parquet::Summarize(file);
  const io::FileIdentity& identity = file.identity();
  if (summary.ok() || KindOf(summary.status()) != ErrorKind::kFile || identity.size == 0) {
    return summary;
  }
  // Only then has the file been read, so that another read is likely to succeed.
  if (summary.status().message().find("not Parquet") == std::string::npos) return summary;
  constexpr int64_t kHeadBytes = 1024;
  const auto head = file.Read({0, std::min(identity.size, kHeadBytes)});
  if (!head.ok()) return summary;
  const OtherFormat format = RecognizeFormat(std::string_view(**head), identity.path);
  if (format.name.empty()) return summary;
  return Corrupt(identity.path, ": it is ", format.name, ", not Parquet", format.advice);
}

}  // namespace skipstone::directory
