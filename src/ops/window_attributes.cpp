#include "ops/window_attributes.h"

#include "base/error.h"

namespace oncelook::ops {
namespace {

// Keeps the arithmetic on window positions inside an int.
constexpr int64_t kMaxWindowNumber = 1 << 14;

void check_window_list(std::string_view name, const Shape& list, size_t count, int64_t least) {
  const auto out_of_range = [least](int64_t n) { return n < least || n > kMaxWindowNumber; };
  if (list.size() != count || std::ranges::any_of(list, out_of_range)) {
    fail(ErrorCode::bad_model, "{} must be {} numbers from {} to {}, but is {}", name, count, least,
         kMaxWindowNumber, to_string(list));
  }
}

int64_t slid_extent(int64_t input, const WindowAxis& axis) {
  return (input + axis.pad_before + axis.pad_after - axis.span()) / axis.stride + 1;
}

}  // namespace

void WindowAttributes::visit(AttributeVisitor& visit) {
  visit("kernel_shape", kernel_shape);
  visit("strides", strides);
  visit("dilations", dilations);
  visit("pads", pads);
  visit("auto_pad", auto_pad);
}

Window WindowAttributes::resolve(const Shape& input, const Shape& kernel, bool ceil_mode) const {
  check_window_list("the kernel's shape", kernel, 2, 1);
  check_window_list("strides", strides, 2, 1);
  check_window_list("dilations", dilations, 2, 1);
  check_window_list("pads", pads, 4, 0);
  if (element_count(input) == 0) {
    fail(ErrorCode::bad_model, "the input {} is empty", to_string(input));
  }
  const auto along = [&](int i) {
    WindowAxis axis{static_cast<int>(kernel[i]), static_cast<int>(strides[i]),
                    static_cast<int>(dilations[i])};
    const int extent = static_cast<int>(input[2 + i]);
    if (auto_pad == "NOTSET") {
      axis.pad_before = static_cast<int>(pads[i]);
      axis.pad_after = static_cast<int>(pads[2 + i]);
    } else if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
      const int total = std::max(0, axis.span() - 1 - (extent - 1) % axis.stride);
      axis.pad_before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      axis.pad_after = total - axis.pad_before;
    } else if (auto_pad != "VALID") {
      fail(ErrorCode::bad_model, "auto_pad \"{}\" is not one of ONNX's four", auto_pad);
    }
    const int room = extent + axis.pad_before + axis.pad_after - axis.span();
    if (room < 0) {
      fail(ErrorCode::bad_model,
           "a {} window does not fit in the input {}. Use a larger input size", to_string(kernel),
           to_string(input));
    }
    // A window that would start past the map is not added.
    if (ceil_mode && room % axis.stride != 0 && axis.source(room / axis.stride + 1) < extent) {
      axis.pad_after += axis.stride - room % axis.stride;
    }
    return axis;
  };
  return {along(0), along(1)};
}

Shape slid_shape(const Shape& input, int64_t channels, const Window& window) {
  return {input[0], channels, slid_extent(input[2], window.y), slid_extent(input[3], window.x)};
}

}  // namespace oncelook::ops
