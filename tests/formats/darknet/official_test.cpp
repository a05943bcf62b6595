#include "formats/darknet/official.h"

#include <set>

#include "formats/darknet/model_files.h"
#include "heads/region.h"
#include "heads/yolo.h"

namespace oncelook::darknet {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class Official : public DarknetFiles {
 protected:
  Official() {
    std::string tree;
    for (int i = 0; i < 9418; ++i) tree += "n -1\n";
    dir.write("9k.tree", tree);
  }
};

// Everything of a model but its weights, names and tree, a line for each part.
std::vector<std::string> outline(const Model& model) {
  std::vector<std::string> lines{describe(model.input), describe(model.nms)};
  for (const LayerInfo& layer : model.layers) {
    lines.push_back(fmt::format("{} {} {} {} from {}", layer.name, layer.kind, layer.detail,
                                to_string(layer.output_shape),
                                ::testing::PrintToString(layer.inputs)));
  }
  for (const std::shared_ptr<const Head>& head : model.heads) {
    std::vector<Anchor> anchors;
    if (const auto* yolo = dynamic_cast<const YoloHead*>(head.get())) anchors = yolo->anchors;
    if (const auto* region = dynamic_cast<const RegionHead*>(head.get())) anchors = region->anchors;
    for (const Anchor& anchor : anchors) {
      lines.push_back(fmt::format("{}x{}", anchor.width, anchor.height));
    }
    lines.push_back(head->describe().substr(0, head->describe().find("WordTree")));
  }
  return lines;
}

TEST_F(Official, NetworksHaveTheirStatedAndDistinctLengths) {
  std::set<int64_t> lengths;
  for (const OfficialNetwork& network : official_networks()) {
    EXPECT_EQ(summary(network.cfg()).parameters, network.floats) << network.name;
    EXPECT_TRUE(lengths.insert(network.floats).second) << network.name;
  }
}

TEST_F(Official, NetworksEqualThePublishedFiles) {
  SKIP_WITHOUT_TEST_DATA();
  for (const OfficialNetwork& network : official_networks()) {
    if (network.name == "yolov4-p6" || network.name == "yolov7x") continue;
    const char* folder = network.name.starts_with("yolo-fastest") ? "darknet" : "cfg";
    const Model published =
        read_model(testing::test_data() / "models" / folder / fmt::format("{}.cfg", network.name),
                   {}, WeightsNeed::optional);
    EXPECT_THAT(published.assumptions, ::testing::Not(Contains(HasSubstr("ignored"))));
    EXPECT_THAT(outline(summary(network.cfg())), ::testing::ElementsAreArray(outline(published)))
        << network.name;
  }
}

// The test data has no files of these two.
TEST_F(Official, LargestNetworksHaveThePublishedLayersAndArithmetic) {
  const auto expect = [this](std::string_view name, size_t layers, double gflops) {
    const Model model =
        summary(std::ranges::find(official_networks(), name, &OfficialNetwork::name)->cfg());
    EXPECT_EQ(model.layers.size(), layers);
    for (const LayerInfo& layer : model.layers) gflops -= layer.flops / 1e9;
    EXPECT_NEAR(gflops, 0, 0.005) << name;
  };
  expect("yolov4-p6", 305, 717.02);
  expect("yolov7x", 159, 189.67);
}

TEST_F(Official, BareWeightsAreKnownByTheirLength) {
  const Model model = read_model(
      dir.write("download.weights", weights_bytes(std::vector<float>(346'062), {0, 1, 0}, 4)), {},
      WeightsNeed::required);
  EXPECT_EQ(model.input.width, 320);
  EXPECT_EQ(model.names[0], "person");
  EXPECT_THAT(model.assumptions, Contains(HasSubstr("the length of yolo-fastest-1.1,")));
}

}  // namespace
}  // namespace oncelook::darknet
