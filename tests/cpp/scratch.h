// A temporary folder, and Parquet files in it.
#pragma once

#include <arrow/io/file.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "check.h"
#include "io/listing.h"
#include "runtime/operation.h"

namespace skipstone {

class Scratch {
 public:
  Scratch() : root_(testing::TempDir() + "skipstone-XXXXXX") {
    if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot make " + root_);
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& root() const { return root_; }

  // Both return the file's path.
  std::string WriteBytes(const std::string& name, std::string_view bytes = "") const {
    const std::filesystem::path path = root_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }
  std::string WriteParquet(const std::string& name, const arrow::Table& table, int64_t group_rows,
                           ::parquet::WriterProperties::Builder& properties) const {
    const std::string path = WriteBytes(name);
    const auto sink = Must(arrow::io::FileOutputStream::Open(path));
    Must(::parquet::arrow::WriteTable(
        table, arrow::default_memory_pool(), sink, group_rows, properties.build(),
        ::parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    Must(sink->Close());
    return path;
  }

 private:
  std::string root_;
};

inline io::FileIdentity Identify(const std::string& path) {
  Operation operation(nullptr);
  return Must(io::ListSources({path}, "", io::LoneFile::kTrust, operation)).files.at(0);
}

}  // namespace skipstone
