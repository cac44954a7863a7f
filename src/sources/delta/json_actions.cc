#include "sources/delta/json_actions.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <unordered_map>

#include "sources/delta/losses.h"
#include "sources/logged/json.h"

namespace skipstone::delta {
namespace {

using logged::Json;
using logged::JsonCursor;

std::vector<std::string> TextsOf(const Json& array) {
  std::vector<std::string> texts;
  for (const Json& element : array.elements()) texts.push_back(element.Text());
  return texts;
}

TextMap TextMapOf(const Json& object) {
  TextMap map;
  for (const auto& [key, value] : object.members()) map.emplace(key, value.Text());
  return map;
}

class ActionParser {
 public:
  ActionParser(std::string_view lines, Actions& actions, logged::StoredStatistics& statistics)
      : in_(lines), actions_(actions), statistics_(statistics) {}

  Status Parse() {
    while (status_.ok() && !in_.AtEnd()) {
      if (!in_.AtObject()) return Malformed();
      in_.Members([&](std::string_view kind) {
        if (!in_.AtObject()) {
          in_.Value();
        } else if (kind == "add" || (kind == "remove" && actions_.piece.is_commit)) {
          status_ &= ParseFile(kind == "add");
        } else {
          ParseOther(kind, in_.Value());
        }
        is_first_ = false;
      });
    }
    return in_.ok() ? status_ : Malformed();
  }

 private:
  static Status Malformed() { return Corrupt("its JSON is malformed or cut short"); }

  Status ParseFile(bool is_added) {
    FileAction file;
    Json partition;
    const size_t statistics_begin = statistics_.bytes.size();
    path_.clear();
    in_.Members([&](std::string_view key) {
      const Json value = in_.Value();
      if (key == "path") value.AppendText(path_);
      if (key == "partitionValues") partition = value;
      if (key == "size") file.bytes = value.Int().value_or(-1);
      if (key == "modificationTime") file.modified = value.Int().value_or(-1);
      if (key == "baseRowId") file.base_row_id = value.Int().value_or(-1);
      if (key == "stats" && is_added) value.AppendText(statistics_.bytes);
      if (key == "deletionVector" && !value.is_null()) file.vector = ParseVector(value);
    });
    file.path = path_;
    if (!is_added) return actions_.removes.Add(file);
    file.rows = RowsInStatistics(std::string_view(statistics_.bytes).substr(statistics_begin));
    statistics_.EndFile();
    const auto [known, is_new] =
        partitions_.try_emplace(partition.raw(), actions_.partitions.size());
    if (is_new) actions_.partitions.push_back(TextMapOf(partition));
    file.partition = known->second;
    return actions_.adds.Add(file);
  }

  DeletionVector ParseVector(const Json& object) {
    DeletionVector vector;
    storage_.clear();
    place_.clear();
    JsonCursor in(object.raw());
    in.Members([&](std::string_view key) {
      const Json value = in.Value();
      if (key == "storageType") value.AppendText(storage_);
      if (key == "pathOrInlineDv") value.AppendText(place_);
      if (key == "offset") vector.offset = value.Int().value_or(-1);
      if (key == "sizeInBytes") vector.bytes = value.Int().value_or(-1);
      if (key == "cardinality") vector.cardinality = value.Int().value_or(-1);
    });
    if (storage_.empty()) status_ &= Corrupt("a deletion vector has no storageType");
    vector.storage = storage_;
    vector.place = place_;
    return vector;
  }

  void ParseOther(std::string_view kind, const Json& action) {
    if (kind == "protocol") {
      actions_.protocol = {action["minReaderVersion"].Int().value_or(0),
                           TextsOf(action["readerFeatures"])};
    } else if (kind == "metaData") {
      Json::Object members = action.members();
      actions_.metadata = {members["id"].Text(), members["format"]["provider"].Text(),
                           members["schemaString"].Text(), TextsOf(members["partitionColumns"]),
                           TextMapOf(members["configuration"])};
    } else if (kind == "commitInfo" && is_first_ && actions_.piece.begin == 0) {
      actions_.promised = PromisedBy(action);
    } else if (kind == "cdc") {
      ++actions_.change_files;
    } else if (kind == "sidecar" && !actions_.piece.is_commit) {
      actions_.sidecars.push_back(action["path"].Text());
    }
  }

  JsonCursor in_;
  Actions& actions_;
  logged::StoredStatistics& statistics_;
  Status status_;
  bool is_first_ = true;
  std::unordered_map<std::string_view, uint32_t> partitions_;  // By their text.
  std::string path_;
  std::string storage_;
  std::string place_;
};

// From the byte before the piece, which tells whether a line starts there, to the end of its last
// line.
Result<std::string> ReadLines(const LogPiece& piece, Operation& operation) {
  io::InputFile input(piece.file, operation, std::nullopt);
  const int64_t begin = std::max<int64_t>(piece.begin - 1, 0);
  const size_t last = piece.end - 1 - begin;
  std::string text;
  for (int64_t beyond = 16 << 10;; beyond *= 4) {
    if (beyond > operation.runtime().budget.limit()) {
      return Corrupt(piece.file.path, ": a line of it does not fit the memory budget");
    }
    const int64_t have = std::ssize(text);
    const int64_t end = std::min(piece.end + beyond, piece.file.size);
    text.resize(end - begin);
    ARROW_RETURN_NOT_OK(input.ReadInto({begin + have, end - begin - have},
                                       reinterpret_cast<uint8_t*>(text.data() + have)));
    const size_t newline = text.find('\n', last);
    if (newline != text.npos) text.resize(newline + 1);
    if (newline != text.npos || end == piece.file.size) return text;
  }
}

}  // namespace

int64_t RowsInStatistics(std::string_view statistics) {
  constexpr std::string_view kUsualStart = "{\"numRecords\":";
  int64_t rows = -1;
  if (statistics.starts_with(kUsualStart)) {
    const char* const end = statistics.data() + statistics.size();
    const char* const stop = std::from_chars(statistics.data() + kUsualStart.size(), end, rows).ptr;
    if (stop != end && (*stop == ',' || *stop == '}')) return std::max<int64_t>(rows, -1);
  }
  const std::string key = "numRecords";
  return std::max<int64_t>(JsonCursor(statistics).Pick({&key, 1}).Int().value_or(-1), -1);
}

Status ParseActions(std::string_view lines, Actions& actions,
                    logged::StoredStatistics& statistics) {
  return ActionParser(lines, actions, statistics).Parse();
}

Status ReadJsonActions(Actions& actions, logged::StoredStatistics& statistics,
                       Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, ReadLines(actions.piece, operation));
  std::string_view lines = text;
  if (actions.piece.begin > 0) lines.remove_prefix(std::min(lines.find('\n'), lines.size()));
  return InFile(actions.piece.file.path, ParseActions(lines, actions, statistics));
}

}  // namespace skipstone::delta
