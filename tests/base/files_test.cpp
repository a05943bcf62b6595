#include "base/files.h"

#include "base/text.h"
#include "support/support.h"

namespace oncelook::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Files, TextLosesItsByteOrderMark) {
  const TempDir folder;
  EXPECT_EQ(read_text(folder.write("a", "\xEF\xBB\xBFone"), 100), "one");
}

TEST(Files, ErrorsNameTheFileAndTheCause) {
  const TempDir folder;
  EXPECT_THAT(error_of([&] { read_text(folder.write("a", std::string("\xFF\xFEo\0", 4)), 100); }),
              HasSubstr("UTF-16"));
  EXPECT_THAT(error_of([&] { read_file(folder.write("long", "12345"), 4); }), HasSubstr("long"));
  EXPECT_THAT(error_of([&] { read_file(folder / "absent", 4); }), HasSubstr("absent"));
}

TEST(Files, WritingReplacesTheFileAndLeavesNoOther) {
  const TempDir folder;
  write_file(folder.write("a", "old text"), "new");
  EXPECT_EQ(MappedFile(folder / "a").text(), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Text, SplitsAtEveryKindOfLineEnd) {
  EXPECT_THAT(split_lines("a\r\nb\n\nc\rd"), ElementsAre("a", "b", "", "c", "d"));
}

}  // namespace
}  // namespace oncelook::testing
