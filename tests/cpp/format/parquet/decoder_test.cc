// Both decoders against the values that were written, over random layouts and selections.
#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>

#include "base/needle.h"
#include "format/parquet/read_column.h"
#include "format/parquet/tuned_reader.h"
#include "random_table.h"
#include "scratch.h"

namespace skipstone::parquet {
namespace {

void ChooseLayout(std::mt19937& random, ::parquet::WriterProperties::Builder& layout) {
  constexpr std::array kCodecs = {arrow::Compression::UNCOMPRESSED, arrow::Compression::SNAPPY,
                                  arrow::Compression::ZSTD, arrow::Compression::LZ4};
  layout.compression(kCodecs[random() % kCodecs.size()]);
  layout.write_batch_size(7)->data_pagesize(random() % 2 == 0 ? 200 : 20'000);
  layout.dictionary_pagesize_limit(random() % 2 == 0 ? 500 : 1 << 20);
  if (random() % 2 == 0) layout.data_page_version(::parquet::ParquetDataPageVersion::V2);
  if (random() % 2 == 0) layout.disable_write_page_index();
  if (random() % 2 == 0) layout.enable_page_checksum();
  if (random() % 3 == 0) layout.disable_dictionary();
  if (random() % 3 == 0) {
    layout.encoding("i64", ::parquet::Encoding::DELTA_BINARY_PACKED);
    layout.encoding("f64", ::parquet::Encoding::BYTE_STREAM_SPLIT);
    layout.encoding("text", ::parquet::Encoding::DELTA_BYTE_ARRAY);
    layout.encoding("long_text", ::parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY);
    layout.encoding("flag", ::parquet::Encoding::RLE);
  }
}

void ReadRandomRows(std::mt19937& random, ColumnReader& reader, const ArrayPtr& written) {
  for (int64_t next = static_cast<int64_t>(random() % 3); next < written->length;) {
    const int64_t span = std::min<int64_t>(1 + (random() % 400), written->length - next);
    const unsigned odds = 1 + (random() % 3 * random() % 40);
    std::vector<uint32_t> offsets = {0};
    for (uint32_t i = 1; i < span; ++i) {
      if (random() % odds == 0) offsets.push_back(i);
    }
    const Rows rows{next, std::ssize(offsets), odds == 1 ? nullptr : offsets.data()};
    const auto got = arrow::MakeArray(Must(reader.Read(rows, Form::kPlain)));
    Must(got->ValidateFull());
    const auto expected = arrow::MakeArray(Must(types::TakeRows(written, rows)));
    ASSERT_TRUE(got->Equals(expected)) << "from row " << next << ": " << got->Diff(*expected);
    next += span + static_cast<int64_t>(random() % 2 * (random() % 300));
  }
}

class Decoders : public testing::TestWithParam<unsigned> {};

TEST_P(Decoders, GiveTheValuesThatWereWritten) {
  std::mt19937 random(GetParam());
  const auto table = RandomTable(random, 1500, std::array{2U, 50U, UINT32_MAX}[GetParam() % 3]);
  ::parquet::WriterProperties::Builder layout;
  ChooseLayout(random, layout);
  const Scratch scratch;
  const auto no_warning = [](const std::string& warning) { ADD_FAILURE() << warning; };
  Operation operation(Must(Context::Make({.on_warning = no_warning})));
  io::InputFile file(Identify(scratch.WriteParquet("f", *table, 1500, layout)), operation);
  const auto footer = Must(ReadFooter(file));

  for (const FileField& field : footer->schema().fields()) {
    SCOPED_TRACE(field.field->name());
    EXPECT_TRUE(TunedReaderServes(footer->schema(), field));
    const ArrayPtr written = table->GetColumnByName(field.field->name())->chunk(0)->data();
    for (const Decoder decoder : {Decoder::kTuned, Decoder::kLibparquet}) {
      for (const Reach reach : {Reach::kAll, Reach::kFew}) {
        RowGroupInput input(file, *footer, 0, reach, decoder);
        ReadRandomRows(random, *Must(input.MakeReader(field)), written);
        if (field.field->name() != "s") continue;
        ReadRandomRows(random, *Must(input.MakeReader(field.children[1])),
                       Must(types::StructField(written, 1)));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Decoders, testing::Range(0U, 30U));

TEST(TunedDecoder, MakesStringsOnlyForTheRowsThatASearchFinds) {
  std::mt19937 random(0);
  const auto table = RandomTable(random, 5000, 10);
  ::parquet::WriterProperties::Builder layout;
  layout.disable_dictionary()->max_rows_per_page(2000);
  const Scratch scratch;
  Operation operation(nullptr);
  io::InputFile file(Identify(scratch.WriteParquet("f", *table, 5000, layout)), operation);
  const auto footer = Must(ReadFooter(file));
  RowGroupInput input(file, *footer, 0, Reach::kFiltered);
  const auto reader =
      Must(input.MakeReader(footer->schema().fields()[footer->schema().FindName("text")]));
  std::vector<uint8_t> kept(5000, 1);
  const arrow::StringArray found(Must(reader->ReadContaining({0, 5000}, Needle("x123"), kept)));

  const arrow::StringArray written(table->GetColumnByName("text")->chunk(0)->data());
  int64_t next = 0;
  for (int64_t row = 0; row < written.length(); ++row) {
    ASSERT_EQ(kept[row] == 1, written.GetView(row).ends_with("x123")) << row;
    if (kept[row] == 0) continue;
    EXPECT_EQ(found.GetView(next++), written.GetView(row));
  }
  EXPECT_EQ(found.length(), next);
  EXPECT_GT(next, 0);
}

TEST(TunedDecoder, FetchesOnlyThePagesOfTheRowsAsked) {
  std::mt19937 random(0);
  const auto table = RandomTable(random, 5000, 10);
  for (const bool indexed : {true, false}) {
    ::parquet::WriterProperties::Builder layout;
    layout.disable_dictionary()->max_rows_per_page(100);
    if (!indexed) layout.disable_write_page_index();
    const Scratch scratch;
    Operation operation(nullptr);
    io::InputFile file(Identify(scratch.WriteParquet("f", *table, 5000, layout)), operation);
    const auto footer = Must(ReadFooter(file));
    const FileField& text = footer->schema().fields()[footer->schema().FindName("text")];

    const int64_t bytes_before = operation.stats().bytes_read;
    RowGroupInput input(file, *footer, 0, Reach::kFew);
    const auto reader = Must(input.MakeReader(text));
    const std::vector<uint32_t> offsets = {10, 20, 4321};
    Must(reader->Read({0, 3, offsets.data()}, Form::kPlain));
    EXPECT_EQ(operation.stats().pages_read, 2);
    const int64_t stored = Must(footer->Chunk(0, text.first_leaf)).pages.length;
    EXPECT_LT(operation.stats().bytes_read - bytes_before, indexed ? stored / 15 : stored * 2 / 3);
  }
}

}  // namespace
}  // namespace skipstone::parquet
