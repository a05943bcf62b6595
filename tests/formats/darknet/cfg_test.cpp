#include <rapidcheck.h>

#include "base/files.h"
#include "base/text.h"
#include "formats/darknet/model_files.h"
#include "heads/region.h"
#include "heads/yolo.h"

namespace oncelook::darknet {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using CfgFile = DarknetFiles;

TEST_F(CfgFile, ReadsTheSameHoweverItWasSaved) {
  const auto with_line_ends = [](std::string_view end) {
    std::string text;
    for (const std::string_view line : split_lines(kSmallCfg)) text.append(line).append(end);
    return text;
  };
  for (const std::string& text :
       {with_line_ends("\r\n"), with_line_ends("\r"), with_line_ends(" \t\n\n"),
        with_line_ends(" # a, b\n; c=d\n"), "\xEF\xBB\xBF" + kSmallCfg,
        std::string(trim(kSmallCfg)), replaced(kSmallCfg, "filters=7", " filters = 7.5\nfilters=9"),
        replaced(kSmallCfg, "3,4", "3, 4,"), replaced(kSmallCfg, "[convolutional]", "[conv]")}) {
    const Model model = summary(text);
    EXPECT_EQ(model.parameters, 35) << text;
    EXPECT_EQ(model.layers[0].detail, "1x1 bn leaky") << text;
    EXPECT_EQ(model.assumptions.size(), 1U) << text;
  }
}

TEST_F(CfgFile, NamesTheCauseWhenItIsNoCfg) {
  EXPECT_THAT(refusal(std::string("\xFF\xFE[\0n\0e\0t\0]\0", 12)), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal("<!DOCTYPE html>\n<html>"), HasSubstr("web page"));
  EXPECT_THAT(refusal("# nothing\n"), HasSubstr("empty"));
  EXPECT_THAT(refusal(kSmallCfg.substr(0, kSmallCfg.find("[yolo]"))), HasSubstr("have none"));
}

TEST_F(CfgFile, ShowsTheSumBehindAWrongFilterCount) {
  const std::string cfg = cfg_lines(
      "[net] width=32 height=32 channels=3 [convolutional] filters=60 "
      "[yolo] classes=7 num=3 anchors=1,2,3,4,5,6");
  EXPECT_THAT(refusal(cfg), AllOf(HasSubstr("net.cfg:6:"), HasSubstr("(7 + 5) × 3 = 36"),
                                  HasSubstr("there are 60")));
}

TEST_F(CfgFile, RefusesByNameWhatWouldChangeTheResult) {
  for (const char* line :
       {"antialiasing=1", "xnor=1", "binary=1", "coordconv=1", "dontload=1", "activation=stair"}) {
    EXPECT_THAT(refusal(replaced(kSmallCfg, "activation=leaky", line)),
                AllOf(HasSubstr("net.cfg:8:"), HasSubstr(line), HasSubstr("not implemented")));
  }
  EXPECT_EQ(refusal(replaced(kSmallCfg, "activation=leaky", "xnor=0")), "no error");
  EXPECT_THAT(refusal(kSmallCfg + "nms_kind=cornersnms"), HasSubstr("nms_kind=cornersnms"));
  EXPECT_THAT(refusal(replaced(kSmallCfg, "[yolo]", "[lstm]")), HasSubstr("[lstm]"));
}

TEST_F(CfgFile, PointsAtTheLineOfEachMistake) {
  const std::vector<std::array<const char*, 3>> mistakes{
      {"filters=2", "filters=(2+5)*3", ":7: filters needs a number"},
      {"filters=2", "filters=0", ":7: filters must be from 1"},
      {"width=8\n", "", ":1: [net] needs the key width"},
      {"anchors=3,4", "anchors=3", ":15: num=1 needs 2 numbers"},
      {"num=1", "mask=1", ":14: with num=1, mask takes"},
      {"filters=2", "groups=2", ":7: groups=2 must divide"},
      {"[yolo]", "[route]\nlayers=-3\n[yolo]", ":13: layers must name a layer before"},
      {"3,4", "3,4\n[maxpool]", ":16: layer 3 reads layer 2, which is a detection head"},
      {"3,4", "3,4\n[route]\nlayers=1\n[yolo]\nclasses=3", ":19: every head needs the same"}};
  for (const auto& [right, wrong, message] : mistakes) {
    EXPECT_THAT(refusal(replaced(kSmallCfg, right, wrong)), HasSubstr(message));
  }
}

TEST_F(CfgFile, MentionsLikelyTypos) {
  const Model model = summary(kSmallCfg + "scale_xy=2\nTraining\njitter=.3\n");
  EXPECT_THAT(model.assumptions, Contains(HasSubstr(":16: the unknown key \"scale_xy\"")));
  EXPECT_THAT(model.assumptions, Contains(HasSubstr(":17: a line with no")));
  EXPECT_EQ(model.assumptions.size(), 3U);
}

TEST_F(CfgFile, RefusesANetworkPastTheLimits) {
  EXPECT_THAT(refusal(replaced(kSmallCfg, "width=8", "width=100000")), HasSubstr("to 16384"));
  EXPECT_THAT(refusal(kSmallCfg, {.width = 16'384, .height = 16'384}), HasSubstr("past the limit"));
  EXPECT_THAT(refusal(replaced(kSmallCfg, "filters=2", "filters=999999\nsize=999")),
              HasSubstr("past the limits"));
  std::string endless = kSmallCfg;
  for (int i = 0; i < 10'000; ++i) endless += "[empty]\n";
  EXPECT_THAT(refusal(endless), HasSubstr("10000 layers"));
}

TEST_F(CfgFile, FollowsItsOwnRecipeUnlessTold) {
  const std::string boxed = replaced(kSmallCfg, "width", "letter_box=1\nwidth");
  EXPECT_EQ(summary(kSmallCfg).input.resize, ResizeMode::stretch);
  EXPECT_EQ(summary(boxed).input.resize, ResizeMode::letterbox);
  const Model told = summary(boxed, {.width = 64, .height = 32, .resize = ResizeMode::stretch});
  EXPECT_EQ(told.input.resize, ResizeMode::stretch);
  EXPECT_EQ(told.graph.shape(told.graph.outputs()[0]), (Shape{1, 7, 32, 64}));
  EXPECT_EQ(summary(replaced(kSmallCfg, "channels=3", "channels=1")).input.channels, 1);
}

TEST_F(CfgFile, ExplainsAnInputSizeThatCannotWork) {
  const std::string joined = replaced(
      kSmallCfg, "[convolutional]\nfilters=7",
      cfg_lines("[maxpool] stride=2 [upsample] [route] layers=-1,0 [convolutional] filters=7"));
  EXPECT_THAT(refusal(joined, {.width = 33, .height = 32}), HasSubstr("multiples of 32"));
  const std::string dense = replaced(kSmallCfg, "[convolutional]\nfilters", "[connected]\noutput");
  EXPECT_THAT(refusal(dense, {.width = 32, .height = 32}), HasSubstr("fixes this network's input"));
}

TEST_F(CfgFile, TakesItsKindOfNms) {
  EXPECT_EQ(summary(kSmallCfg).nms.measure, NmsRule::Measure::iou);
  const NmsRule greedy = summary(kSmallCfg + "nms_kind=greedynms\nbeta_nms=1").nms;
  EXPECT_EQ(greedy.measure, NmsRule::Measure::diou);
  EXPECT_EQ(greedy.beta, 0.6F);
  EXPECT_EQ(summary(kSmallCfg + "nms_kind=diounms\nbeta_nms=1").nms.beta, 1);
}

TEST_F(CfgFile, AppliesTheSigmoidOfNewCoordsOnce) {
  const auto head_applies_it = [this](const std::string& cfg) {
    return dynamic_cast<const YoloHead&>(*summary(cfg + "new_coords=1").heads[0]).logits;
  };
  EXPECT_FALSE(head_applies_it(replaced(kSmallCfg, "linear", "logistic")));
  EXPECT_TRUE(head_applies_it(kSmallCfg));
}

TEST_F(CfgFile, FindsAWordTreeAndItsNamesBesideIt) {
  const std::string cfg = replaced(kSmallCfg, "[yolo]", "[region]\ntree=data/pets.tree");
  EXPECT_THAT(refusal(cfg), HasSubstr("Put pets.tree beside the model"));
  dir.write("pets.tree", "n1 1\nn2 0\n");
  EXPECT_THAT(refusal(cfg), HasSubstr("pets.tree:1:"));
  dir.write("pets.tree", "n1 -1\r\nn2 0\r\n");
  dir.write("pets.names", "animal\ncat\n");
  const Model model = summary(cfg);
  EXPECT_EQ(model.heads[0]->describe(), "region, 1 anchors, WordTree of 2 groups");
  EXPECT_EQ(model.names[1], "cat");
}

// Whatever is typed, the answer is a model or an Error that names the file.
TEST_F(CfgFile, SurvivesAnyEdit) {
  const std::string words = cfg_lines(
      "[convolutional] [connected] [local] [maxpool] [local_avgpool] [avgpool] [route] [shortcut] "
      "[upsample] [reorg] [reorg3d] [sam] [scale_channels] [crop] [batchnorm] [yolo] [region] "
      "[detection] [Gaussian_yolo] [ weights_type=per_channel size= stride= stride_x= pad= "
      "padding= "
      "dilation= groups= group_id= layers= from= filters= output= share_index= num= mask= side= "
      "classes= crop_width= width=");
  const std::vector<std::string_view> pieces = split_lines(words);
  EXPECT_TRUE(rc::check([&] {
    for (int trial = 0; trial < 10; ++trial) {
      const std::vector<std::string_view> clean = split_lines(kSmallCfg);
      std::vector<std::string> lines(clean.begin(), clean.end());
      auto at = lines.begin() + *rc::gen::element(1, 4, 8, 9, 11, 12, 15);
      for (int edits = *rc::gen::element(1, 2, 3, 5); edits > 0; --edits) {
        std::string line(*rc::gen::elementOf(pieces));
        if (line.ends_with('=')) {
          line += *rc::gen::element("0", "1", "2", "3", "-1", "-2", "0,-1", "16384", "1048576",
                                    "1e99", "nan", "");
        }
        at = lines.insert(at, line) + 1;
      }
      std::string cfg;
      for (const std::string& line : lines) cfg += line + '\n';
      const std::string message = refusal(cfg);
      RC_ASSERT(message == "no error" || message.find("net.cfg") != std::string::npos);
    }
  }));
}

}  // namespace
}  // namespace oncelook::darknet
