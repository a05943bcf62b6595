#pragma once

#include "geometry/input_recipe.h"
#include "geometry/nms.h"

namespace oncelook::onnx {

/// The training frameworks, as far as their input recipes and their NMS differ.
enum class Family {
  ultralytics,  ///< YOLOv8 and later.
  yolov5,       ///< Also v6 and v7.
  yolox,
  darknet,  ///< Converted from Darknet, with its stretched input.
  keras_v3,
  tensorflow_v4,
  fastest_v2,
};

/// The size and the channels are left to the caller.
InputRecipe recipe_of(Family family);
NmsRule nms_of(Family family);

}  // namespace oncelook::onnx
