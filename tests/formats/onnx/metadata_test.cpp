#include "formats/onnx/metadata.h"

#include <rapidcheck.h>

#include "support/support.h"

namespace oncelook::onnx {
namespace {

using ::testing::ElementsAre;

TEST(OnnxMetadata, ReadsNamesAsPythonWritesThem) {
  EXPECT_THAT(parse_names(R"({0: 'a, b', 1: "it's", 2: 'caf\xe9', 3: '지단: }'})"),
              ElementsAre("a, b", "it's", "café", "지단: }"));
  EXPECT_THAT(parse_names("['cat', 'dog']"), ElementsAre("cat", "dog"));
  EXPECT_THAT(parse_names("{1: 7, 0: 3}"), ElementsAre("3", "7"));
}

TEST(OnnxMetadata, ReadsNamesAsJsonWritesThem) {
  EXPECT_THAT(parse_names(R"({"0": "\u00d6", "1": "\ud83d\ude00"})"), ElementsAre("Ö", "😀"));
}

TEST(OnnxMetadata, TakesNoNamesFromOtherText) {
  for (const char* text : {"", "cat", "{0: 'cut", "{0: 'a'", "{x: 'a'}", "{99999999999: 'a'}"}) {
    EXPECT_TRUE(parse_names(text).empty()) << text;
  }
}

TEST(OnnxMetadata, AnyNamesComeBackAsTheyWereWritten) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& names) {
    RC_ASSERT(parse_names(format_names(names)) == names);
  }));
}

}  // namespace
}  // namespace oncelook::onnx
