#include "sources/ducklake/read/encryption_keys.h"

#include <arrow/util/base64.h>

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/memo.h"
#include "format/parquet/parquet.h"
#include "io/wire.h"

namespace skipstone::ducklake {

class TableKeys {
 public:
  // With `only`, just the file that has that id will be asked about.
  TableKeys(Catalog catalog, int64_t table_id, std::optional<int64_t> only = {})
      : catalog_(std::move(catalog)), table_id_(table_id), only_(only) {}

  Result<std::string> Find(bool is_data, const std::string& path) const {
    ARROW_ASSIGN_OR_RAISE(const auto keys, keys_[is_data].GetOrMake([&] { return Load(is_data); }));
    const auto found = keys->find(path);
    if (found == keys->end()) {
      return Corrupt("the catalog has no key for it any more; refresh the table");
    }
    return Decode(found->second);
  }

  void Write(io::WireWriter& out) const {
    catalog_.Write(out);
    out.Int(table_id_);
  }

 private:
  using ByPath = std::map<std::string, std::string>;

  // No error may quote the text.
  static Result<std::string> Decode(const std::string& base64) {
    Result<std::string> key = arrow::util::base64_decode(base64);
    if (key.ok() && (key->size() == 16 || key->size() == 24 || key->size() == 32)) return key;
    return Error(ErrorKind::kCatalog, "its key in the catalog is not an AES key in base64");
  }

  Result<std::shared_ptr<const ByPath>> Load(bool is_data) const {
    const std::string_view kind = is_data ? "data_file" : "delete_file";
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog_.BeginRead());
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows rows,
        transaction.Select({{"path", SqlType::kText}, {"encryption_key", SqlType::kText}},
                           Concat("ducklake_", kind, " WHERE table_id = $1 AND ", kind, "_id ",
                                  only_ ? "=" : ">=", " $2 AND encryption_key IS NOT NULL"),
                           {table_id_, only_.value_or(0)}));
    auto keys = std::make_shared<ByPath>();
    for (int64_t row = 0; row < rows.size(); ++row) {
      keys->emplace(rows.Text(row, 0), rows.Text(row, 1));
    }
    return keys;
  }

  Catalog catalog_;
  int64_t table_id_;
  std::optional<int64_t> only_;
  Memos<ByPath, bool> keys_;
};

namespace {

class KeyInCatalog final : public parquet::KeySource {
 public:
  KeyInCatalog(std::shared_ptr<const TableKeys> keys, bool is_data, int64_t id,
               std::string_view path)
      : keys_(std::move(keys)), is_data_(is_data), id_(id), path_(path) {}

  Result<std::string> Key() const override { return keys_->Find(is_data_, path_); }

  void Write(io::WireWriter& out) const override {
    out.String(kEncryptedFormatName);
    keys_->Write(out);
    out.Int(is_data_);
    out.Int(id_);
    out.String(path_);
  }

 private:
  std::shared_ptr<const TableKeys> keys_;
  bool is_data_;
  int64_t id_;
  std::string path_;
};

}  // namespace

std::shared_ptr<const TableKeys> KeysOfTable(Catalog catalog, int64_t table_id) {
  return std::make_shared<TableKeys>(std::move(catalog), table_id);
}

format::FormatPtr EncryptedFormat(std::shared_ptr<const TableKeys> keys, bool is_data, int64_t id,
                                  std::string_view path) {
  return parquet::EncryptedFormat(
      std::make_shared<KeyInCatalog>(std::move(keys), is_data, id, path));
}

format::FormatPtr ReadEncryptedFormat(io::WireReader& in) {
  Catalog catalog = Catalog::Read(in);
  const int64_t table_id = in.Int();
  const bool is_data = in.Int() != 0;
  const int64_t id = in.Int();
  return EncryptedFormat(std::make_shared<TableKeys>(std::move(catalog), table_id, id), is_data, id,
                         in.String());
}

}  // namespace skipstone::ducklake
