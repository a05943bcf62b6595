// The layers and keys that no outside program in tests/conformance reaches.

#include <cmath>
#include <map>
#include <numeric>

#include "formats/darknet/model_files.h"

namespace oncelook::darknet {
namespace {

using Floats = std::vector<float>;

auto are_near(const Floats& expected) {
  return ::testing::Pointwise(::testing::FloatNear(1e-4), expected);
}

class Layers : public DarknetFiles {
 protected:
  // What the last of `layers` makes of a picture of `shape`: channels, height, width.
  Floats run(const std::string& layers, const Shape& shape, const Floats& picture,
             Floats floats = {}, const std::vector<int32_t>& version = {0, 2, 5}) {
    const std::string cfg = cfg_lines(fmt::format(
        "[net] channels={} height={} width={} {} [convolutional] filters=6 activation=linear "
        "[yolo] classes=1 anchors=1,1",
        shape[0], shape[1], shape[2], layers));
    std::filesystem::remove(dir / "net.weights");
    const std::vector<LayerInfo> rows = summary(cfg).layers;
    floats.resize(floats.size() + rows[rows.size() - 2].parameters);
    dir.write("net.weights", weights_bytes(floats, version, version[0] > 1000 ? 4 : 8));
    Graph graph = read("net.cfg").graph;
    graph.add_output(graph.nodes().back().inputs[0]);
    const Tensor input = Tensor::of({1, shape[0], shape[1], shape[2]}, picture);
    const Tensor output = run_reference(graph, {input}).back();
    return {output.values<float>().begin(), output.values<float>().end()};
  }

  static Floats ramp(int count) {
    Floats values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return values;
  }
};

TEST_F(Layers, ApplyEveryActivation) {
  using Formula = float (*)(float);
  const std::map<std::string, Formula> formulas{
      {"revleaky", [](float x) { return x > 0 ? x : 0.1F * x; }},
      {"relie", [](float x) { return x > 0 ? x : 0.01F * x; }},
      {"relu6", [](float x) { return std::clamp(x, 0.0F, 6.0F); }},
      {"hardtan", [](float x) { return std::clamp(x, -1.0F, 1.0F); }},
      {"tanh", [](float x) { return std::tanh(x); }},
      {"loggy", [](float x) { return std::tanh(x / 2); }},
      {"ramp", [](float x) { return std::max(x, 0.0F) + 0.1F * x; }},
      {"elu", [](float x) { return x > 0 ? x : std::expm1(x); }},
      {"selu", [](float x) { return 1.0507F * (x > 0 ? x : 1.6732F * std::expm1(x)); }},
      {"hard_mish", [](float x) { return x > 0 ? x : (x > -2 ? x * x / 2 + x : 0); }},
      {"lhtan", [](float x) { return x < 0 ? x / 1000 : (x > 1 ? 1 + (x - 1) / 1000 : x); }},
      {"plse",
       [](float x) { return x < -4 ? (x + 4) / 100 : (x > 4 ? 1 + (x - 4) / 100 : x / 8 + 0.5F); }},
      {"gelu",
       [](float x) { return x / 2 * (1 + std::tanh(0.797885F * x + 0.035677F * x * x * x)); }}};
  const Floats inputs{-7, -3, -0.5F, 0, 0.5F, 3, 7};
  for (const auto& [name, formula] : formulas) {
    Floats expected;
    std::ranges::transform(inputs, std::back_inserter(expected), formula);
    EXPECT_THAT(run("[convolutional] activation=" + name, {1, 1, 7}, inputs, {0, 1}),
                are_near(expected))
        << name;
  }
}

TEST_F(Layers, ReorgAndReorg3dDiffer) {
  // Makes 4x4x4 values that count from 0.
  const std::string four = "[convolutional] filters=4 activation=linear ";
  const auto start = [&](const char* layer) {
    const Floats all = run(four + layer, {1, 4, 4}, ramp(16), {0, 16, 32, 48, 1, 1, 1, 1});
    return Floats(all.begin(), all.begin() + 8);
  };
  EXPECT_THAT(start("[reorg] stride=2"), are_near({0, 2, 4, 6, 16, 18, 20, 22}));
  EXPECT_THAT(start("[reorg3d] stride=2"), are_near({0, 2, 8, 10, 16, 18, 24, 26}));
}

TEST_F(Layers, ShortcutsSumTheSharedChannels) {
  // Layer 0 is the picture, and layer 1 its last channel.
  const std::string both = "[empty] [route] layers=0 groups=3 group_id=2 ";
  EXPECT_THAT(run(both + "[shortcut] from=0", {3, 1, 1}, {1, 2, 4}), are_near({5}));
  const std::string wide = both + "[route] layers=0 [shortcut] ";
  EXPECT_THAT(run(wide + "from=1,0", {3, 1, 1}, {1, 2, 4}), are_near({6, 4, 8}));
  EXPECT_THAT(run(wide + "from=1 alpha=2 beta=3", {3, 1, 1}, {1, 2, 4}), are_near({14, 2, 4}));
  EXPECT_THAT(run("[empty] [maxpool] stride=2 [shortcut] from=0", {1, 2, 4}, ramp(8)),
              are_near({5, 9}));
}

TEST_F(Layers, ShortcutsWeighTheirInputs) {
  // The previous layer is ten times the source.
  const std::string sum = "[empty] [upsample] stride=1 scale=10 [shortcut] from=0 weights_type=";
  const auto weighed = [&](const char* keys, const Floats& weights) {
    return run(sum + keys, {3, 1, 1}, {1, 1, 1}, weights);
  };
  EXPECT_THAT(weighed("per_feature", {2, 3}), are_near({23, 23, 23}));
  EXPECT_THAT(weighed("per_channel", {1, 2, 3, 4, 5, 6}), are_near({14, 25, 36}));
  EXPECT_THAT(weighed("per_channel weights_normalization=relu", {1, -1, 3, 3, 1, 1}),
              are_near({13 / 4.0001F, 1.01F / 1.0011F, 31 / 4.0001F}));
  EXPECT_THAT(weighed("per_layer weights_normalization=softmax", {0, std::log(2.0F)}),
              are_near(Floats(3, 6 / 1.5001F)));
}

TEST_F(Layers, ConvolutionsDilateStrideAndShare) {
  const std::string linear = "[convolutional] activation=linear ";
  EXPECT_THAT(run(linear + "size=3 pad=1 dilation=2", {1, 1, 5}, {1, 2, 3, 4, 5},
                  {0, 0, 0, 0, 1, 0, 10, 0, 0, 0}),
              are_near({30, 40, 51, 2, 3}));
  EXPECT_THAT(run(linear + "stride_x=2", {1, 2, 2}, ramp(4), {0, 1}), are_near({0, 2}));
  EXPECT_THAT(run(linear + linear + "share_index=-1", {1, 1, 1}, {5}, {1, 2}), are_near({23}));
  EXPECT_THAT(run(linear + "filters=2 flipped=1", {3, 1, 1}, {1, 0, 0}, {0, 0, 1, 2, 3, 4, 5, 6}),
              are_near({1, 2}));
}

TEST_F(Layers, DenseLayersFollowTheHeader) {
  const std::string dense = "[connected] output=2 activation=linear";
  EXPECT_THAT(run(dense, {1, 1, 2}, {1, 10}, {0, 0, 1, 2, 3, 4}), are_near({21, 43}));
  EXPECT_THAT(run(dense, {1, 1, 2}, {1, 10}, {0, 0, 1, 2, 3, 4}, {2000, 0, 0}), are_near({31, 42}));
  EXPECT_THAT(
      run(dense + " batch_normalize=1", {1, 1, 2}, {1, 10}, {1, 2, 1, 2, 3, 4, 4, 6, 20, 40, 4, 9}),
      are_near({3, 8}));
}

TEST_F(Layers, BatchnormHasABiasOnlyInAlexeyAbsFiles) {
  EXPECT_THAT(run("[batchnorm]", {1, 1, 1}, {5}, {100, 6, 1, 9}), are_near({108}));
  EXPECT_THAT(run("[batchnorm]", {1, 1, 1}, {5}, {6, 1, 9}, {0, 2, 0}), are_near({8}));
}

TEST_F(Layers, PoolsCropsAndGatesKeepToDarknetsCells) {
  EXPECT_THAT(run("[maxpool] stride=2", {1, 1, 3}, {-1, -2, -3}), are_near({-1, -3}));
  EXPECT_THAT(run("[maxpool] size=3 stride=2", {1, 1, 4}, ramp(4)), are_near({1, 3}));
  EXPECT_THAT(run("[local_avgpool] size=2", {1, 1, 3}, {2, 4, 8}), are_near({3, 6, 8}));
  EXPECT_THAT(run("[crop] crop_width=2 crop_height=1", {1, 1, 5}, ramp(5)), are_near({1, 3}));
  EXPECT_THAT(run("[empty] [route] layers=0 groups=3 group_id=1 [scale_channels] from=0 scale_wh=1",
                  {3, 1, 2}, ramp(6)),
              are_near({0, 3, 4, 9, 8, 15}));
}

}  // namespace
}  // namespace oncelook::darknet
