#include "sources/delta/actions.h"

#include <atomic>
#include <cstring>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "io/address.h"
#include "io/wire.h"

namespace skipstone::delta {
namespace {

void WriteTexts(const std::vector<std::string>& texts, io::WireWriter& out) {
  out.Int(std::ssize(texts));
  for (const std::string& text : texts) out.String(text);
}

std::vector<std::string> ReadTexts(io::WireReader& in) {
  std::vector<std::string> texts(in.Count());
  for (std::string& text : texts) text = in.String();
  return texts;
}

void WriteTextMap(const TextMap& map, io::WireWriter& out) {
  out.Int(std::ssize(map));
  for (const auto& [key, value] : map) {
    out.String(key);
    out.String(value);
  }
}

TextMap ReadTextMap(io::WireReader& in) {
  TextMap map;
  for (int64_t left = in.Count(); left > 0; --left) {
    std::string key = in.String();
    map.emplace(std::move(key), in.String());
  }
  return map;
}

}  // namespace

Status FileActions::Add(const FileAction& action) {
  const size_t begin = keys_.size();
  const std::string_view uri = logged::WithoutFileScheme(action.path);
  if (uri.find('%') == uri.npos) {
    keys_ += uri;
  } else {
    keys_ += io::PercentDecode(uri);
  }
  const size_t path_size = keys_.size() - begin;
  if (path_size == 0 || keys_.find('\0', begin) != keys_.npos) {
    return Corrupt("an action has no valid path");
  }
  const DeletionVector& vector = action.vector;
  if (!vector.storage.empty()) {
    if (vector.storage.size() != 1 || vector.bytes < -1 || vector.bytes > INT32_MAX) {
      return Corrupt("the deletion vector of ", PrintableLine(uri), " is malformed");
    }
    keys_.append(RawBytes(vector.offset));
    keys_.append(vector.storage).append(vector.place);
  }
  if (keys_.size() > UINT32_MAX) return Corrupt("its paths are too long");
  entries_.push_back({action.bytes, action.modified, action.rows, action.base_row_id,
                      vector.cardinality, static_cast<uint32_t>(keys_.size()),
                      static_cast<uint32_t>(path_size), action.partition,
                      static_cast<int32_t>(vector.bytes)});
  return Status::OK();
}

void FileActions::ShrinkToFit() {
  keys_.shrink_to_fit();
  entries_.shrink_to_fit();
}

std::string_view FileActions::KeyOf(size_t index) const {
  const size_t begin = index == 0 ? 0 : entries_[index - 1].key_end;
  return std::string_view(keys_).substr(begin, entries_[index].key_end - begin);
}

FileAction FileActions::operator[](size_t index) const {
  const Entry& entry = entries_[index];
  const std::string_view key = KeyOf(index);
  FileAction action = {.path = key.substr(0, entry.path_size),
                       .bytes = entry.bytes,
                       .modified = entry.modified,
                       .rows = entry.rows,
                       .base_row_id = entry.base_row_id,
                       .partition = entry.partition};
  if (const std::string_view rest = key.substr(entry.path_size); !rest.empty()) {
    action.vector = {rest.substr(sizeof(int64_t), 1), rest.substr(sizeof(int64_t) + 1),
                     Load<int64_t>(rest.data()), entry.vector_bytes, entry.cardinality};
  }
  return action;
}

void FileActions::Write(io::WireWriter& out) const {
  out.String(keys_);
  out.String({reinterpret_cast<const char*>(entries_.data()), entries_.size() * sizeof(Entry)});
}

FileActions FileActions::Read(io::WireReader& in) {
  FileActions actions;
  actions.keys_ = in.String();
  const std::string bytes = in.String();
  actions.entries_.resize(bytes.size() / sizeof(Entry));
  if (actions.size() > 0) {
    std::memcpy(actions.entries_.data(), bytes.data(), actions.size() * sizeof(Entry));
  }
  return actions;
}

std::string Actions::NewCacheKey() {
  static std::atomic<uint64_t> next = 0;
  return "delta statistics " + std::to_string(next++);
}

void Actions::Write(io::WireWriter& out) const {
  out.Identity(piece.file);
  for (const int64_t number : {piece.begin, piece.end, int64_t{piece.is_commit}}) out.Int(number);
  adds.Write(out);
  removes.Write(out);
  out.Int(std::ssize(partitions));
  for (const TextMap& partition : partitions) WriteTextMap(partition, out);
  WriteTexts(sidecars, out);
  out.Int(protocol.has_value());
  if (protocol) {
    out.Int(protocol->reader_version);
    WriteTexts(protocol->reader_features, out);
  }
  out.Int(metadata.has_value());
  if (metadata) {
    for (const auto* text : {&metadata->id, &metadata->provider, &metadata->schema}) {
      out.String(*text);
    }
    WriteTexts(metadata->partition_columns, out);
    WriteTextMap(metadata->configuration, out);
  }
  out.Int(has_parsed_statistics);
}

Actions Actions::Read(io::WireReader& in) {
  Actions actions = {.piece = {in.Identity(), in.Int(), in.Int(), in.Int() != 0}};
  actions.adds = FileActions::Read(in);
  actions.removes = FileActions::Read(in);
  actions.partitions.resize(in.Count());
  for (TextMap& partition : actions.partitions) partition = ReadTextMap(in);
  actions.sidecars = ReadTexts(in);
  if (in.Int() != 0) actions.protocol = Protocol{in.Int(), ReadTexts(in)};
  if (in.Int() != 0) {
    actions.metadata =
        Metadata{in.String(), in.String(), in.String(), ReadTexts(in), ReadTextMap(in)};
  }
  actions.has_parsed_statistics = in.Int() != 0;
  return actions;
}

Status ReadActions(Actions& actions, logged::StoredStatistics& statistics, Operation& operation) {
  ARROW_RETURN_NOT_OK(actions.piece.is_parquet()
                          ? ReadParquetActions(actions, statistics, operation)
                          : ReadJsonActions(actions, statistics, operation));
  actions.adds.ShrinkToFit();
  statistics.bytes.shrink_to_fit();
  return Status::OK();
}

}  // namespace skipstone::delta
