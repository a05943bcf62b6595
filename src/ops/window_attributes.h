#pragma once

#include "base/window.h"
#include "graph/op.h"

namespace oncelook::ops {

/// The attributes that convolutions and pools share. Each list is y, then x.
struct WindowAttributes {
  /// A convolution may leave this empty, because its weights give it.
  Shape kernel_shape;
  Shape strides{1, 1};
  Shape dilations{1, 1};
  /// Top, left, bottom, right.
  Shape pads{0, 0, 0, 0};
  std::string auto_pad = "NOTSET";

  void visit(AttributeVisitor& visit);

  /// The window over an N, C, H, W input, with `auto_pad` worked out. `ceil_mode` pads the far
  /// side until the last cells are covered. Throws Error if the attributes are malformed.
  Window resolve(const Shape& input, const Shape& kernel, bool ceil_mode = false) const;
};

/// The shape of `channels` maps made by sliding `window` over `input`.
Shape slid_shape(const Shape& input, int64_t channels, const Window& window);

}  // namespace oncelook::ops
