// Weights and names, and how the files of a model find each other.

#include <rapidcheck.h>

#include <limits>

#include "formats/darknet/model_files.h"

namespace oncelook::darknet {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ModelFiles : public DarknetFiles {
 protected:
  ModelFiles() {
    dir.write("net.cfg", kSmallCfg);
    dir.write("net.weights", weights_bytes(kSmallFloats));
  }
  std::string weights_error(const std::string& bytes) const {
    dir.write("net.weights", bytes);
    return read_error("net.cfg");
  }
};

TEST_F(ModelFiles, TakeBothHeaders) {
  EXPECT_EQ(weights_error(weights_bytes(kSmallFloats, {0, 2, 0}, 8)), "no error");
  EXPECT_EQ(weights_error(weights_bytes(kSmallFloats, {0, 1, 0}, 4)), "no error");
  EXPECT_THAT(weights_error(weights_bytes(kSmallFloats, {0, 1, 0}, 8)), HasSubstr("needs 156"));
}

TEST_F(ModelFiles, RefuseWrongWeightsWithBothSizesAndTheCause) {
  const std::string whole = weights_bytes(kSmallFloats);
  const std::vector<std::pair<std::string, const char*>> files{
      {whole.substr(0, 80), "It ends in layer 1"},
      {whole.substr(0, 20 + 4 * 14), "only the layers before layer 1"},
      {whole + "1234", "4 too many"},
      {"", "empty"},
      {whole.substr(0, 7), "It ends in layer 0"}};
  for (const auto& [bytes, cause] : files) {
    EXPECT_THAT(weights_error(bytes),
                AllOf(HasSubstr("needs 160 bytes"), HasSubstr(fmt::format("has {}.", bytes.size())),
                      HasSubstr(cause)));
  }
  EXPECT_THAT(weights_error("\n<!DOCTYPE html><title>Sign in</title>"),
              AllOf(HasSubstr("needs 160 bytes"), HasSubstr("HTML page")));
  EXPECT_THAT(weights_error("version https://git-lfs.github.com/spec/v1\n"),
              AllOf(HasSubstr("needs 160 bytes"), HasSubstr("git lfs pull")));
}

TEST_F(ModelFiles, RefuseAnyValueThatIsNotFinite) {
  dir.write("net.cfg", replaced(kSmallCfg, "filters=2", "filters=100"));
  EXPECT_TRUE(rc::check([this](uint16_t position) {
    using Limits = std::numeric_limits<float>;
    std::vector<float> floats(1407, Limits::max());
    floats[position % floats.size()] =
        *rc::gen::element(Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity());
    const std::string expected = fmt::format("layer {:d} holds NaN", position % 1407 >= 700);
    RC_ASSERT(weights_error(weights_bytes(floats)).find(expected) != std::string::npos);
  }));
  EXPECT_THAT(weights_error(weights_bytes(std::vector<float>(1407, -1))), HasSubstr("variance"));
}

TEST_F(ModelFiles, FindEachOtherByStem) {
  dir.write("net.names", "a\nb\n");
  for (const char* name : {"net.weights", "net_best.weights", "net_2000.weights", "net.backup"}) {
    dir.write(name, weights_bytes(kSmallFloats));
    EXPECT_THAT(read(name).names, ElementsAre("a", "b")) << name;
  }
  dir.write("net_other.weights", weights_bytes(kSmallFloats));
  EXPECT_THAT(read_error("net_other.weights"), HasSubstr("Put net_other.cfg beside it"));
  dir.write("other.cfg", kSmallCfg);
  EXPECT_THAT(read_error("other.cfg"), HasSubstr("Put other.weights beside it"));
  const ModelOptions given{.weights = dir / "net.weights", .names = dir.write("x.txt", "c\nd")};
  EXPECT_THAT(read("other.cfg", given).names, ElementsAre("c", "d"));
  EXPECT_THAT(read_error("absent.cfg"), HasSubstr("No such file"));
  EXPECT_THAT(read_error("absent.weights"), HasSubstr("No such file"));
}

TEST_F(ModelFiles, ReadNamesHoweverTheyWereSaved) {
  for (const char* text : {"Ö x\n猫\n", "Ö x\r\n猫\r\n\r\n", "\xEF\xBB\xBFÖ x \t\n猫"}) {
    dir.write("net.names", text);
    EXPECT_THAT(read("net.cfg").names, ElementsAre("Ö x", "猫"));
  }
  dir.write("net.names", "\ncat\n");
  EXPECT_THAT(read("net.cfg").names, ElementsAre("class0", "cat"));
  dir.write("net.names", "cat\nb\xE4r\n");
  EXPECT_THAT(read_error("net.cfg"), HasSubstr("net.names:2: UTF-8"));
  dir.write("net.names", "a\nb\nc\n");
  EXPECT_THAT(read_error("net.cfg"), HasSubstr("has 2 classes, but this file has 3 names"));
}

TEST_F(ModelFiles, SayWhichNamesAreAssumed) {
  std::filesystem::remove(dir / "net.weights");
  const auto expect = [this](int classes, const char* last_name, const char* sentence) {
    const Model model = summary(replaced(replaced(kSmallCfg, "=7", fmt::format("={}", classes + 5)),
                                         "classes=2", fmt::format("classes={}", classes)));
    EXPECT_EQ(model.names.back(), last_name);
    EXPECT_THAT(model.assumptions, ElementsAre(HasSubstr(sentence)));
  };
  expect(80, "toothbrush", "COCO names are assumed");
  expect(20, "tvmonitor", "VOC names are assumed");
  expect(3, "class2", "numbered");
}

TEST_F(ModelFiles, AnswerPyTorchFilesWithACommandToPaste) {
  EXPECT_THAT(read_error("best.pt"),
              ::testing::EndsWith(
                  fmt::format("yolo export model={} format=onnx", (dir / "best.pt").c_str())));
  EXPECT_THAT(read_error("it's $5.pt"), HasSubstr("/it'\\''s $5.pt' format=onnx"));
}

}  // namespace
}  // namespace oncelook::darknet
