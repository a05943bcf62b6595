#include "cpu/kernels/elementwise.h"

#include "cpu/harness.h"

namespace oncelook::testing {
namespace {

TEST(Activations, AgreeWithTheirDefinitionsOverTheWholeRange) {
  using Kind = Activation::Kind;
  std::vector<float> inputs = {-1e30F, -500, -88, 0, 88, 500, 1e30F};
  for (int i = -2000; i <= 2000; ++i) inputs.push_back(static_cast<float>(i) / 97);
  for (const Activation function : std::vector<Activation>{{},
                                                           {Kind::leaky, 0.1F},
                                                           {Kind::leaky, 3},
                                                           {Kind::clip, -1, 6},
                                                           {Kind::sigmoid},
                                                           {Kind::silu},
                                                           {Kind::mish},
                                                           {Kind::tanh},
                                                           {Kind::elu, 1.5F},
                                                           {Kind::hard_sigmoid, 0.2F, 0.5F},
                                                           {Kind::hard_swish}}) {
    for_each_instruction_set([&] {
      std::vector<float> outputs(inputs.size());
      cpu::elementwise_kernels().activate(function, {inputs.data()}, {}, {outputs.data()},
                                          {1, static_cast<int>(inputs.size())});
      for (size_t i = 0; i < inputs.size(); ++i) {
        const float expected = function(inputs[i]);
        ASSERT_NEAR(outputs[i], expected, 6e-7 * std::max(1.0F, std::abs(expected)))
            << "kind " << static_cast<int>(function.kind) << " at " << inputs[i];
      }
    });
  }
}

TEST(MarkAbove, LooksAtEveryChannelAndNoFurther) {
  for_each_instruction_set([] {
    for (const int channels : {1, 3, 16, 21}) {
      // Pixel c passes by its channel c alone, and the last by none. The gaps would pass.
      std::vector<float> values((channels + 1) * (channels + 1), 1);
      const cpu::Pixels pixels{values.data(), channels + 1};
      for (int pixel = 0; pixel <= channels; ++pixel) {
        for (int c = 0; c < channels; ++c) pixels[pixel][c] = c == pixel ? -1.5F : -2;
      }
      std::vector<int> marks(channels + 1, -1);
      cpu::elementwise_kernels().mark_above(pixels, {channels + 1, channels}, -2, marks.data());
      std::vector<int> expected(channels, 1);
      expected.push_back(0);
      EXPECT_EQ(marks, expected);
    }
  });
}

}  // namespace
}  // namespace oncelook::testing
