#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace oncelook::darknet {

/// Writes the text of a .cfg, layer by layer. Each method returns the number of the layer that it
/// wrote last, and takes such numbers.
class CfgWriter {
 public:
  /// `activation` is the one that conv() uses.
  CfgWriter(int size, std::string_view activation, bool letterbox = false)
      : text_(fmt::format("[net]\nwidth={0}\nheight={0}\nchannels=3\nletter_box={1:d}\n", size,
                          letterbox)),
        activation_(activation) {}

  const std::string& text() const { return text_; }
  int last() const { return count_ - 1; }
  void use(std::string_view activation) { activation_ = activation; }

  /// `keys` has a space between its key=value pairs.
  int section(std::string_view kind, std::string_view keys = {}) {
    text_ += fmt::format("\n[{}]\n", kind);
    for (const char c : keys) text_ += c == ' ' ? '\n' : c;
    text_ += '\n';
    return count_++;
  }

  /// These have batch normalisation.
  int conv(int filters, int size = 1, int stride = 1) {
    return convolutional(filters, size, stride, 1, activation_, true);
  }
  int depthwise(int filters, int size, int stride = 1) {
    return convolutional(filters, size, stride, filters, activation_, true);
  }
  int project(int filters) { return convolutional(filters, 1, 1, 1, "linear", true); }
  /// A 1x1 convolution with a plain bias.
  int biased(int filters, std::string_view activation = "linear") {
    return convolutional(filters, 1, 1, 1, activation, false);
  }

  int maxpool(int size = 2, int stride = 2) {
    return section("maxpool", fmt::format("size={} stride={}", size, stride));
  }
  int route(const std::vector<int>& layers) {
    return section("route", fmt::format("layers={}", fmt::join(layers, ",")));
  }
  int shortcut(int from, std::string_view activation = "linear") {
    return section("shortcut", fmt::format("from={} activation={}", from, activation));
  }
  int upsample() { return section("upsample", "stride=2"); }

 private:
  int convolutional(int filters, int size, int stride, int groups, std::string_view activation,
                    bool normalise) {
    return section("convolutional",
                   fmt::format("batch_normalize={:d} filters={} size={} stride={} pad=1 groups={} "
                               "activation={}",
                               normalise, filters, size, stride, groups, activation));
  }

  std::string text_;
  std::string_view activation_;
  int count_ = 0;
};

}  // namespace oncelook::darknet
