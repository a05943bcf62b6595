#include "oncelook/explain.h"

#include "data/explain/markup.h"
#include "data/fixtures.h"
#include "heads/cells.h"
#include "heads/detection.h"
#include "heads/yolo.h"

namespace oncelook::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

RC_GTEST_PROP(Markup, NoTextBecomesATagOrEndsAnAttribute, (const std::string& text)) {
  RC_ASSERT(escape_markup(text).find_first_of(std::string_view("<>\"\0", 4)) == std::string::npos);
}

TEST(Markup, ShortensBetweenCharacters) {
  EXPECT_EQ(shorten("지단Ö", 2), "지단…");
  EXPECT_EQ(shorten("지단Ö", 3), "지단Ö");
}

TEST(Diagram, NamesStayText) {
  const std::string hostile = R"("]; </td><script>\N&x;)";
  const ModelInfo model{
      .layers = {{.name = hostile, .kind = hostile, .inputs = {-1}, .output_shape = {8, 4}}}};
  std::string svg;
  const std::string error = error_of([&] { svg = network_diagram(model); });
  if (error.find("did not start") != std::string::npos) GTEST_SKIP() << error;
  EXPECT_THAT(svg, HasSubstr(R"(>&quot;]; &lt;/td&gt;&lt;script&gt;\N&amp;x;)"));
  EXPECT_THAT(svg, Not(HasSubstr("<script")));
  EXPECT_THAT(svg, Not(HasSubstr("&x;")));
}

TEST(Cells, EachHoldsTheBestOfItsAnchors) {
  YoloHead head;
  head.classes = 2;
  head.anchors = {{8, 8}, {9, 9}};
  head.logits = false;
  std::vector<float> map(14 * 2 * 3);
  const auto at = [&](int channel) -> float& {
    return map[channel * 6 + 3 + 1];
  };  // Row 1, column 1.
  at(4) = at(5) = 0.5F;
  at(11) = 0.5F;
  at(13) = 1;
  const std::array outputs = {TensorView{map.data(), {1, 14, 2, 3}, {84, 6, 3, 1}}};
  const HeadGrid grid = read_cells(head, outputs, 96, 64).value_or(HeadGrid());
  EXPECT_EQ(grid.columns, 3);
  ASSERT_EQ(grid.cells.size(), 6U);
  EXPECT_EQ(grid.cells[4].class_id, 1);
  for (size_t i = 0; i < 6; ++i) EXPECT_EQ(grid.cells[i].confidence, i == 4 ? 0.5F : 0);
}

TEST(Cells, AreKnownForYoloV1Too) {
  DetectionHead head;
  head.classes = 2;
  head.side = 2;
  std::vector<float> values(head.values());
  values[2 * 2 + 1] = 0.5F;      // The second class of cell 2,
  values[8 + 2 * 2 + 1] = 0.5F;  // and the confidence of its second box.
  const std::array outputs = {TensorView{values.data(), {1, head.values(), 1, 1}, {0, 1, 1, 1}}};
  const HeadGrid grid = read_cells(head, outputs, 64, 64).value_or(HeadGrid());
  ASSERT_EQ(grid.cells.size(), 4U);
  EXPECT_EQ(grid.cells[2].class_id, 1);
  EXPECT_EQ(grid.cells[2].confidence, 0.25F);
}

}  // namespace
}  // namespace oncelook::testing
