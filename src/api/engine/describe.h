#pragma once

#include "heads/model.h"

namespace oncelook {

ModelInfo describe(const Model& model);

}  // namespace oncelook
