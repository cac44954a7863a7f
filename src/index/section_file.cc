#include "index/section_file.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "base/byte_cursor.h"
#include "base/checksum.h"
#include "base/path_parts.h"

namespace skipstone::index {
namespace {

constexpr std::string_view kSectionMagic = "SKIPADJ\n";
constexpr uint64_t kSectionVersion = 1;
constexpr uint64_t kSectionAlignment = 16;
constexpr uint64_t kSectionStart = 16;
constexpr uint64_t kSectionTail = 16;
constexpr size_t kSectionWriteBytes = 1 << 20;

uint64_t AlignSection(uint64_t bytes) {
  return (bytes + kSectionAlignment - 1) / kSectionAlignment * kSectionAlignment;
}

uint64_t SectionBlocks(uint64_t bytes) {
  return (bytes + Section::kBlockBytes - 1) / Section::kBlockBytes;
}

// The salt keeps a block from passing for one of another place, or of another file.
uint32_t SaltedChecksum(std::string_view bytes, uint64_t salt) {
  return Crc32(bytes) + static_cast<uint32_t>(salt);
}

uint64_t SaltOfSection(uint64_t salt, size_t section) { return salt + (section << 28); }

template <typename T>
std::string_view BytesOfItems(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

std::string SectionFilePrefix(const IndexPlace& place) {
  return Concat("graph-", std::hex, place.owner, "-");
}

}  // namespace

std::string SectionFileName(const IndexPlace& place, uint64_t definition) {
  return Concat(SectionFilePrefix(place), std::hex, definition, ".adj");
}

Result<std::vector<std::string>> SweepSectionFiles(const IndexPlace& place,
                                                   const std::string& folder,
                                                   Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(auto files, io::ListFolder(folder, operation));
  std::vector<std::string> paths;
  for (io::FileIdentity& file : files) {
    const std::string_view name = NameIn(file.path);
    if (!name.starts_with(SectionFilePrefix(place))) continue;
    if (io::IsAbandoned(file.path)) ARROW_RETURN_NOT_OK(io::RemoveFile(file.path, operation));
    if (name.ends_with(".adj")) paths.push_back(std::move(file.path));
  }
  return paths;
}

SectionWriter::SectionWriter(io::AppendBytes append)
    : append_(std::move(append)), salt_(std::random_device()()) {
  status_ =
      append_(std::string(kSectionMagic).append(BytesOfItems(std::span(&kSectionVersion, 1))));
}

void SectionWriter::AddBytes(std::string_view bytes) {
  lengths_.back() += bytes.size();
  while (!bytes.empty()) {
    const size_t count = std::min(bytes.size(), kSectionWriteBytes - pending_.size());
    pending_.append(bytes.substr(0, count));
    bytes.remove_prefix(count);
    if (pending_.size() == kSectionWriteBytes) Flush();
  }
}

void SectionWriter::Flush() {
  const uint64_t salt = SaltOfSection(salt_, lengths_.size() - 1);
  for (size_t begin = 0; begin < pending_.size(); begin += Section::kBlockBytes) {
    checksums_.push_back(SaltedChecksum(
        std::string_view(pending_).substr(begin, Section::kBlockBytes), salt + checksums_.size()));
  }
  pending_.resize(AlignSection(pending_.size()));
  if (status_.ok()) status_ = append_(pending_);
  pending_.clear();
}

void SectionWriter::EndSection() {
  Flush();
  checksums_.resize(AlignSection(checksums_.size() * sizeof(uint32_t)) / sizeof(uint32_t));
  if (status_.ok()) status_ = append_(BytesOfItems<uint32_t>(checksums_));
  checksums_.clear();
  lengths_.push_back(0);
}

Status SectionWriter::Finish(std::span<const DescribedFile> files,
                             std::span<const uint64_t> facts) {
  ARROW_RETURN_NOT_OK(status_);
  std::vector<uint64_t> words = {salt_, lengths_.size() - 1};
  words.insert(words.end(), lengths_.begin(), lengths_.end() - 1);
  words.push_back(files.size());
  for (const DescribedFile& file : files) {
    words.insert(words.end(), {static_cast<uint64_t>(file.catalog_id), file.digest});
  }
  words.insert(words.end(), facts.begin(), facts.end());
  const std::string_view directory = BytesOfItems<uint64_t>(words);
  words.insert(words.end(), {directory.size(), uint64_t{SaltedChecksum(directory, 0)}});
  return append_(BytesOfItems<uint64_t>(words));
}

Section::Section(const SectionFile& file, std::span<const uint8_t> bytes, uint64_t salt)
    : file_(&file), bytes_(bytes), salt_(salt), checked_(SectionBlocks(bytes.size())) {}

void Section::Fail() const { file_->damaged_ = true; }

bool Section::Check(uint64_t block) const {
  if (file_->is_damaged()) return false;
  const uint64_t begin = block * kBlockBytes;
  const auto bytes = bytes_.subspan(begin, std::min(kBlockBytes, bytes_.size() - begin));
  const uint8_t* const checksums = bytes_.data() + AlignSection(bytes_.size());
  if (SaltedChecksum(BytesOfItems(bytes), salt_ + block) !=
          Load<uint32_t>(checksums + (block * sizeof(uint32_t))) ||
      (test_ && !test_(bytes))) {
    Fail();
    return false;
  }
  checked_[block].store(true, std::memory_order_relaxed);
  return true;
}

Result<std::shared_ptr<SectionFile>> SectionFile::Of(io::MappedFile file) {
  const std::string_view all(*file.bytes);
  const auto damaged = [] { return Corrupt("it is damaged"); };
  ByteCursor head(all);
  if (head.Bytes(kSectionMagic.size()) != kSectionMagic) return damaged();
  if (head.Fixed<uint64_t>() != kSectionVersion) return Corrupt("it is of an unknown version");
  if (head.left() < kSectionTail) return damaged();
  ByteCursor tail(all.substr(all.size() - kSectionTail));
  const auto directory_bytes = tail.Fixed<uint64_t>();
  if (directory_bytes > head.left() - kSectionTail) return damaged();
  const uint64_t end = all.size() - kSectionTail - directory_bytes;
  const std::string_view directory = all.substr(end, directory_bytes);
  if (tail.Fixed<uint64_t>() != SaltedChecksum(directory, 0)) return damaged();

  auto read = std::make_shared<SectionFile>();
  ByteCursor in(directory);
  const auto salt = in.Fixed<uint64_t>();
  uint64_t next = kSectionStart;
  for (auto left = in.Fixed<uint64_t>(); left > 0 && in.ok(); --left) {
    const auto length = in.Fixed<uint64_t>();
    if (length > end - next) return damaged();
    const std::span bytes(file.bytes->data() + next, length);
    next += AlignSection(length) + AlignSection(SectionBlocks(length) * sizeof(uint32_t));
    if (next > end) return damaged();
    read->sections_.emplace_back(*read, bytes, SaltOfSection(salt, read->sections_.size()));
  }
  for (auto left = in.Fixed<uint64_t>(); left > 0 && in.ok(); --left) {
    read->files_.push_back({in.Fixed<int64_t>(), in.Fixed<uint64_t>()});
  }
  while (in.left() > 0) read->facts_.push_back(in.Fixed<uint64_t>());
  if (!in.ok() || next != end) return damaged();
  read->file_ = std::move(file);
  return read;
}

int64_t SectionFile::memory_bytes() const {
  const int64_t size = file_.bytes->size();
  return (size / int64_t{Section::kBlockBytes}) + (io::IsRemote(path()) ? size : 0);
}

void SectionFile::CheckUnchanged() const {
  if (!file_.WasWrittenTo()) return;
  damaged_ = true;
  for (const Section& section : sections_) {
    for (std::atomic<bool>& checked : section.checked_) checked = false;
  }
}

Status SectionFile::CheckAll(Operation& operation) const {
  for (const Section& section : sections_) {
    const uint64_t size = section.size<uint8_t>();
    for (uint64_t begin = 0; begin < size; begin += kSectionWriteBytes) {
      ARROW_RETURN_NOT_OK(operation.Poll());
      section.Read<uint8_t>(begin, std::min<uint64_t>(kSectionWriteBytes, size - begin));
    }
  }
  return Status::OK();
}

}  // namespace skipstone::index
