#pragma once

#include <memory>

#include "cpu/conv/convolution.h"

namespace oncelook::cpu {

/// How to compute a convolution of one group.
struct Algorithm {
  static constexpr int kDirect = -1;

  /// kDirect, or an index into kWinogradSchemes.
  int scheme = kDirect;
  bool int16 = false;
};

/// Those that can compute the layer on this CPU.
std::vector<Algorithm> algorithms_for(const ConvLayer& layer, bool allow_int16);

/// A rough count of one core's cycles for an output of this size. It rests on the layer's shape
/// and the instruction set, not on timing, so that a model gives the same numbers at every load.
double estimated_cycles(const ConvLayer& layer, Algorithm algorithm, int height, int width);

Algorithm fastest_algorithm(const ConvLayer& layer, bool allow_int16, int height, int width);

std::unique_ptr<Convolution> make_convolution(const ConvLayer& layer, Algorithm algorithm,
                                              Packer& packer);

/// The fastest way for any layer, with any groups.
std::unique_ptr<Convolution> make_fastest_convolution(const ConvLayer& layer, bool allow_int16,
                                                      int height, int width, Packer& packer);

}  // namespace oncelook::cpu
