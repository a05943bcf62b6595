#include "formats/darknet/official.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "formats/darknet/cfg_writer.h"

namespace oncelook::darknet {
namespace {

// The layers that give features at strides 8, 16, 32 and perhaps 64.
using Pyramid = std::vector<int>;

// Heads and blocks that several generations share.

struct YoloStyle {
  std::string_view anchors;
  int anchor_count;
  std::string_view keys = {};
  int per_head = 3;
  int values = 85;
  std::string_view kind = "yolo";
};

constexpr std::string_view kV3Anchors =
    "10,13,16,30,33,23,30,61,62,45,59,119,116,90,156,198,373,326";
constexpr std::string_view kV4Anchors =
    "12,16,19,36,40,28,36,75,76,55,72,146,142,110,192,243,459,401";
constexpr std::string_view kTinyAnchors = "10,14,23,27,37,58,81,82,135,169,344,319";
constexpr std::string_view kNewCoords = "classes=80 scale_x_y=2 new_coords=1 nms_kind=diounms";

void yolo(CfgWriter& w, const YoloStyle& style, int first_anchor) {
  std::vector<int> mask(style.per_head);
  std::iota(mask.begin(), mask.end(), first_anchor);
  w.biased(style.per_head * style.values, style.keys == kNewCoords ? "logistic" : "linear");
  w.section(style.kind, fmt::format("mask={} anchors={} num={} {}", fmt::join(mask, ","),
                                    style.anchors, style.anchor_count, style.keys));
}

// Pairs of a 1x1 and a 3x3 convolution.
int pairs(CfgWriter& w, int count, int narrow, int wide) {
  for (int i = 0; i < count; ++i) {
    w.conv(narrow);
    w.conv(wide, 3);
  }
  return w.last();
}

int residuals(CfgWriter& w, int count, int narrow, int wide) {
  for (int i = 0; i < count; ++i) {
    const int input = w.last();
    pairs(w, 1, narrow, wide);
    w.shortcut(input);
  }
  return w.last();
}

int spatial_pyramid(CfgWriter& w, std::array<int, 3> sizes = {5, 9, 13}, bool rising = false) {
  const int input = w.last();
  std::vector<int> maps{input};
  for (const int size : sizes) {
    if (w.last() != input) w.route({input});
    maps.insert(rising ? maps.end() : maps.begin(), w.maxpool(size, 1));
  }
  return w.route(maps);
}

// Doubles the size of the last layer, and joins it with a finer one.
int merge_upward(CfgWriter& w, int filters, int finer, int finer_filters = 0) {
  w.conv(filters);
  const int coarse = w.upsample();
  if (finer_filters == 0) return w.route({coarse, finer});
  w.route({finer});
  return w.route({w.conv(finer_filters), coarse});
}

// Five halvings and a sixth convolution. Gives the last layer at stride 16.
int tiny_trunk(CfgWriter& w, int last_stride) {
  int stride_16 = 0;
  for (int filters = 16; filters <= 256; filters *= 2) {
    stride_16 = w.conv(filters, 3);
    w.maxpool();
  }
  w.conv(512, 3);
  w.maxpool(2, last_stride);
  return stride_16;
}

// v1 and v2.

std::string v1_head(CfgWriter& w, int boxes) {
  w.section("connected", fmt::format("output={} activation=linear", 49 * (20 + 5 * boxes)));
  w.section("detection", fmt::format("classes=20 side=7 num={} sqrt=1", boxes));
  return w.text();
}

std::string v1() {
  CfgWriter w(448, "leaky");
  w.conv(64, 7, 2);
  w.maxpool();
  w.conv(192, 3);
  w.maxpool();
  for (const int filters : {128, 256}) {
    pairs(w, filters == 128 ? 1 : 4, filters, 2 * filters);
    pairs(w, 1, 2 * filters, 4 * filters);
    w.maxpool();
  }
  pairs(w, 2, 512, 1024);
  for (const int stride : {1, 2, 1, 1}) w.conv(1024, 3, stride);
  w.section("local", "filters=256 size=3 pad=1 activation=leaky");
  w.section("dropout");
  return v1_head(w, 3);
}

std::string v1_tiny() {
  CfgWriter w(448, "leaky");
  tiny_trunk(w, 2);
  w.conv(1024, 3);
  w.conv(256, 3);
  return v1_head(w, 2);
}

constexpr std::string_view kV2CocoAnchors =
    "0.57273,0.677385,1.87446,2.06253,3.33843,5.47434,7.88282,3.52778,9.77052,9.16828";

std::string region(CfgWriter& w, int classes, int count, std::string_view anchors_and_keys) {
  w.biased(count * (classes + 5));
  w.section("region", fmt::format("classes={} num={} softmax=1 anchors={}", classes, count,
                                  anchors_and_keys));
  return w.text();
}

// Gives the last layer at stride 16.
int darknet19(CfgWriter& w) {
  w.conv(32, 3);
  int before_pool = 0;
  for (int filters = 64; filters <= 1024; filters *= 2) {
    before_pool = w.last();
    w.maxpool();
    w.conv(filters, 3);
    if (filters > 64) pairs(w, filters < 512 ? 1 : 2, filters / 2, filters);
  }
  return before_pool;
}

std::string v2(int classes, std::string_view anchors) {
  CfgWriter w(416, "leaky");
  const int fine = darknet19(w);
  w.conv(1024, 3);
  const int coarse = w.conv(1024, 3);
  w.route({fine});
  w.conv(64);
  w.route({w.section("reorg", "stride=2"), coarse});
  w.conv(1024, 3);
  return region(w, classes, 5, anchors);
}

std::string v2_tiny(int classes, int last_filters, std::string_view anchors) {
  CfgWriter w(416, "leaky");
  tiny_trunk(w, 1);
  w.conv(1024, 3);
  w.conv(last_filters, 3);
  return region(w, classes, 5, anchors);
}

std::string yolo9000() {
  CfgWriter w(544, "leaky");
  darknet19(w);
  return region(w, 9418, 3, "0.77871,1.14074,3.00525,4.31277,9.22725,9.61974 tree=data/9k.tree");
}

// v3.

// Five alternating convolutions, with or without pooling after the third.
int neck_block(CfgWriter& w, int filters, bool pooled = false) {
  pairs(w, 1, filters, 2 * filters);
  if (pooled) {
    w.conv(filters);
    spatial_pyramid(w);
  }
  pairs(w, 1, filters, 2 * filters);
  return w.conv(filters);
}

std::string v3(int size, bool pooled, const YoloStyle& style) {
  CfgWriter w(size, "leaky");
  w.conv(32, 3);
  std::vector<int> stages;
  int filters = 32;
  for (const int blocks : {1, 2, 8, 8, 4}) {
    w.conv(2 * filters, 3, 2);
    stages.push_back(residuals(w, blocks, filters, 2 * filters));
    filters *= 2;
  }
  for (int level = 2; level >= 0; --level) {
    const int narrow = 128 << level;
    const int branch = neck_block(w, narrow, pooled && level == 2);
    w.conv(2 * narrow, 3);
    yolo(w, style, 3 * level);
    if (level == 0) break;
    w.route({branch});
    merge_upward(w, narrow / 2, stages[level + 1]);
  }
  return w.text();
}

std::string tiny_heads(CfgWriter& w, int stride_16, std::string_view keys, int first_fine_anchor) {
  const YoloStyle style{kTinyAnchors, 6, keys};
  const int branch = w.conv(256);
  w.conv(512, 3);
  yolo(w, style, 3);
  w.route({branch});
  merge_upward(w, 128, stride_16);
  w.conv(256, 3);
  yolo(w, style, first_fine_anchor);
  return w.text();
}

std::string v3_tiny() {
  CfgWriter w(416, "leaky");
  const int stride_16 = tiny_trunk(w, 1);
  w.conv(1024, 3);
  return tiny_heads(w, stride_16, "classes=80", 0);
}

// The heads of partial residual networks, which add where the others concatenate.
std::string partial_residual_heads(CfgWriter& w, int stride_16) {
  const YoloStyle style{kTinyAnchors, 6, "classes=80"};
  const int narrowed = w.conv(256);
  const int branch = w.conv(256, 3);
  w.shortcut(narrowed, "leaky");
  yolo(w, style, 3);
  w.route({branch});
  w.conv(128);
  const int doubled = w.upsample();
  w.shortcut(stride_16, "leaky");
  w.conv(128, 3);
  w.shortcut(doubled, "leaky");
  w.shortcut(stride_16, "leaky");
  yolo(w, style, 1);
  return w.text();
}

std::string v3_tiny_prn() {
  CfgWriter w(416, "leaky");
  const int stride_16 = tiny_trunk(w, 1);
  w.shortcut(w.conv(512, 3) - 2, "leaky");
  return partial_residual_heads(w, stride_16);
}

// v4 and its scaled forms.

// Sends one branch past `body`, and joins the two.
template <typename Body>
int cross_stage(CfgWriter& w, int branch_filters, int filters, const Body& body) {
  const int input = w.last();
  const int bypass = w.conv(branch_filters);
  w.route({input});
  body();
  w.route({w.last(), bypass});
  return w.conv(filters);
}

int csp_stage(CfgWriter& w, int filters, int blocks, int branch, int narrow) {
  w.conv(filters, 3, 2);
  return cross_stage(w, branch, filters, [&] {
    w.conv(branch);
    residuals(w, blocks, narrow, branch);
    w.conv(branch);
  });
}

// The stages from stride 4 on. `width` is the filter count at stride 2.
Pyramid csp_stages(CfgWriter& w, int width, const std::vector<int>& depths) {
  Pyramid ends;
  int half = width;
  for (const int blocks : depths) {
    ends.push_back(csp_stage(w, 2 * half, blocks, half, half));
    half = std::min(2 * half, 8 * width);
  }
  return {ends.begin() + 1, ends.end()};
}

std::string v4() {
  CfgWriter w(608, "mish");
  w.conv(32, 3);
  csp_stage(w, 64, 1, 64, 32);
  Pyramid levels = csp_stages(w, 64, {2, 8, 8, 4});
  w.use("leaky");
  levels[2] = neck_block(w, 512, true);
  for (int level = 1; level >= 0; --level) {
    merge_upward(w, 128 << level, levels[level], 128 << level);
    levels[level] = neck_block(w, 128 << level);
  }
  constexpr std::array kScales{"1.2", "1.1", "1.05"};
  for (int level = 0; level < 3; ++level) {
    if (level > 0) {
      w.route({levels[level - 1]});
      w.route({w.conv(128 << level, 3, 2), levels[level]});
      levels[level] = neck_block(w, 128 << level);
    }
    w.conv(256 << level, 3);
    const std::string keys =
        fmt::format("classes=80 scale_x_y={} nms_kind=greedynms", kScales[level]);
    yolo(w, {kV4Anchors, 9, keys}, 3 * level);
  }
  return w.text();
}

std::string v4_tiny() {
  CfgWriter w(416, "leaky");
  w.conv(32, 3, 2);
  w.conv(64, 3, 2);
  int merged = 0;
  for (const int filters : {64, 128, 256}) {
    const int whole = w.conv(filters, 3);
    w.section("route", "layers=-1 groups=2 group_id=1");
    const int first = w.conv(filters / 2, 3);
    w.route({w.conv(filters / 2, 3), first});
    merged = w.conv(filters);
    w.route({whole, merged});
    w.maxpool();
  }
  w.conv(512, 3);
  return tiny_heads(w, merged, "classes=80 scale_x_y=1.05 nms_kind=greedynms", 1);
}

// Heads at the end of the file. The filters double from level to level, up to stride 32.
void closing_heads(CfgWriter& w, const Pyramid& levels, int filters, const YoloStyle& style) {
  for (int level = 0; level < std::ssize(levels); ++level) {
    w.route({levels[level]});
    w.conv(filters << std::min(level, 2), 3);
    yolo(w, style, style.per_head * level);
  }
}

struct ScaledV4 {
  int size;
  int width;
  std::vector<int> depths;
  int pooled_pairs;
  int neck_pairs;
  /// p5 and p6 split their first stage too, and put all their heads at the end.
  bool large;
  YoloStyle style;
};

// The coarsest level's block, in scaled v4 and in v7.
int pooled_stage(CfgWriter& w, int filters, int pairs_after, bool rising) {
  return cross_stage(w, filters, filters, [&] {
    pairs(w, 1, filters, filters);
    w.conv(filters);
    spatial_pyramid(w, {5, 9, 13}, rising);
    pairs(w, pairs_after, filters, filters);
  });
}

std::string scaled_v4(const ScaledV4& form) {
  CfgWriter w(form.size, "mish", true);
  w.conv(32, 3);
  if (form.large) {
    csp_stage(w, form.width, 1, form.width / 2, form.width / 2);
  } else {
    w.conv(form.width, 3, 2);
    residuals(w, 1, form.width / 2, form.width);
  }
  Pyramid levels = csp_stages(w, form.width, form.depths);
  const int top = static_cast<int>(levels.size()) - 1;
  const auto filters = [&](int level) { return form.width << (std::min(level, 2) + 1); };
  const auto neck = [&](int level) {
    const int n = filters(level);
    w.conv(n);
    levels[level] = cross_stage(w, n, n, [&] { pairs(w, form.neck_pairs, n, n); });
  };
  levels[top] = pooled_stage(w, filters(top), form.pooled_pairs, /*rising=*/false);
  for (int level = top - 1; level >= 0; --level) {
    merge_upward(w, filters(level), levels[level], filters(level));
    neck(level);
  }
  for (int level = 0; level <= top; ++level) {
    if (level > 0) {
      if (!form.large) w.route({levels[level - 1]});
      w.route({w.conv(filters(level), 3, 2), levels[level]});
      neck(level);
    }
    if (form.large) continue;
    w.conv(2 * filters(level), 3);
    yolo(w, form.style, 3 * level);
  }
  if (form.large) closing_heads(w, levels, 2 * filters(0), form.style);
  return w.text();
}

// v7.

// Two 1x1 branches, the second followed by 3x3 convolutions. `taps` are joined, counted back.
int aggregate(CfgWriter& w, int branch, int inner, int depth, const std::vector<int>& taps,
              int filters) {
  w.route({w.conv(branch) - 1});
  w.conv(branch);
  for (int i = 0; i < depth; ++i) w.conv(inner, 3);
  w.route(taps);
  return w.conv(filters);
}

std::string v7_tiny() {
  CfgWriter w(416, "leaky");
  const auto block = [&w](int n) { return aggregate(w, n, n, 2, {-5, -3, -2, -1}, 2 * n); };
  w.conv(32, 3, 2);
  w.conv(64, 3, 2);
  block(32);
  Pyramid levels(3);
  for (int level = 0; level < 3; ++level) {
    w.maxpool();
    levels[level] = block(64 << level);
  }
  const int bypass = w.conv(256);
  w.route({levels[2]});
  w.conv(256);
  spatial_pyramid(w);
  w.route({bypass, w.conv(256)});
  levels[2] = w.conv(256);
  for (int level = 1; level >= 0; --level) {
    merge_upward(w, 64 << level, levels[level], 64 << level);
    levels[level] = block(32 << level);
  }
  for (int level = 1; level < 3; ++level) {
    w.route({w.conv(64 << level, 3, 2), levels[level]});
    levels[level] = block(32 << level);
  }
  closing_heads(w, levels, 128, {kV3Anchors, 9, kNewCoords});
  return w.text();
}

// Halves the map by a pool and by a convolution side by side, and joins them with `others`.
void halve_twice(CfgWriter& w, int filters, std::vector<int> others = {}) {
  const int input = w.last();
  w.maxpool();
  const int pooled = w.conv(filters);
  w.route({input});
  w.conv(filters);
  others.insert(others.begin(), {w.conv(filters, 3, 2), pooled});
  w.route(others);
}

std::string v7(bool extra) {
  CfgWriter w(640, "swish");
  const int width = extra ? 160 : 128;
  const auto deep = [&w](int n, int filters) {
    return aggregate(w, n, n, 6, {-1, -3, -5, -7, -9}, filters);
  };
  const auto stage = [&](int n) {
    return extra ? deep(n, 5 * n) : aggregate(w, n, n, 4, {-1, -3, -5, -7}, 4 * n);
  };
  const auto neck = [&](int level) {
    const int n = 128 << level;
    return extra ? deep(n, width << level) : aggregate(w, n, n / 2, 4, {-1, -2, -3, -4, -5, -7}, n);
  };
  for (const int filters : {width / 4, width / 2}) {
    w.conv(filters, 3);
    w.conv(2 * filters, 3, 2);
  }
  stage(64);
  Pyramid levels(3);
  for (int level = 0; level < 3; ++level) {
    halve_twice(w, width << level);
    levels[level] = stage(level == 0 ? 128 : 256);
  }
  levels[2] = pooled_stage(w, 4 * width, 1, /*rising=*/true);
  for (int level = 1; level >= 0; --level) {
    merge_upward(w, width << level, levels[level], width << level);
    levels[level] = neck(level);
  }
  for (int level = 1; level < 3; ++level) {
    halve_twice(w, width << (level - 1), {levels[level]});
    levels[level] = neck(level);
  }
  closing_heads(w, levels, 2 * width, {kV4Anchors, 9, kNewCoords});
  return w.text();
}

// Networks of inverted residual blocks.

struct InvertedBlock {
  int expanded;
  int stride;
  int filters;
  /// Blocks after the first of a run add their input.
  bool residual = false;
  int size = 3;
  /// The width of squeeze and excitation, if there is any.
  int squeezed = 0;
};

// Gives the expanding convolution.
int inverted_block(CfgWriter& w, const InvertedBlock& block) {
  const int input = w.last();
  const int expansion = w.conv(block.expanded);
  const int spatial = w.depthwise(block.expanded, block.size, block.stride);
  if (block.squeezed > 0) {
    w.section("avgpool");
    w.biased(block.squeezed, "swish");
    w.biased(block.expanded, "logistic");
    w.section("scale_channels", fmt::format("from={}", spatial));
  }
  w.project(block.filters);
  if (block.residual) {
    w.section("dropout");
    w.shortcut(input);
  }
  return expansion;
}

std::string efficientnet() {
  constexpr InvertedBlock kBlocks[] = {
      {32, 1, 16, false, 3, 8},   {96, 2, 24, false, 3, 16},  {144, 1, 24, true, 3, 8},
      {144, 2, 40, false, 5, 8},  {192, 1, 40, true, 5, 16},  {192, 1, 80, false, 3, 16},
      {384, 1, 80, true, 3, 24},  {384, 1, 80, true, 3, 24},  {384, 2, 112, false, 5, 24},
      {576, 1, 112, true, 5, 32}, {576, 1, 112, true, 5, 32}, {576, 2, 192, false, 5, 32},
      {960, 1, 192, true, 5, 64}, {960, 1, 192, true, 5, 64}, {960, 1, 192, true, 5, 64},
      {960, 1, 320, false, 3, 64}};
  CfgWriter w(416, "swish");
  w.conv(32, 3, 2);
  int stride_16 = 0;
  for (const InvertedBlock& block : kBlocks) {
    const int expansion = inverted_block(w, block);
    if (block.stride == 2) stride_16 = expansion;
  }
  w.conv(1280);
  w.use("leaky");
  return partial_residual_heads(w, stride_16);
}

std::string fastest(int width) {
  struct Run {
    int stride;
    int filters;
    int expanded;
    int residuals;
  };
  constexpr Run kRuns[] = {{1, 4, 8, 1},   {2, 8, 32, 2},   {2, 8, 48, 2},
                           {1, 16, 96, 4}, {2, 24, 136, 4}, {2, 48, 224, 5}};
  CfgWriter w(320, "leaky");
  w.conv(8 * width, 3, 2);
  int stride_16 = 0;
  int expanded = 8;
  for (const Run& run : kRuns) {
    stride_16 = w.last();
    inverted_block(w, {expanded * width, run.stride, run.filters * width});
    for (int i = 0; i < run.residuals; ++i) {
      inverted_block(w, {run.expanded * width, 1, run.filters * width, true});
    }
    expanded = run.filters == 4 ? 24 : run.expanded;
  }
  const auto head = [&w](int filters, int first_anchor) {
    for (int i = 0; i < 2; ++i) {
      w.depthwise(filters, 5);
      w.project(filters);
    }
    yolo(w, {"12,18,37,49,52,132,115,73,119,199,242,238", 6, "classes=80 nms_kind=greedynms"},
         first_anchor);
  };
  spatial_pyramid(w, {3, 5, 9});
  const int branch = w.conv(96);
  head(96, 3);
  w.route({branch});
  w.route({w.upsample(), stride_16});
  head(96 + 24 * width, 0);
  return w.text();
}

constexpr YoloStyle kV3Style{kV3Anchors, 9, "classes=80"};
constexpr YoloStyle kScaledStyle{kV4Anchors, 9, kNewCoords};
constexpr YoloStyle kP5Style{
    "13,17,31,25,24,51,61,45,48,102,119,96,97,189,217,184,171,384,324,451,616,618,800,800", 12,
    kNewCoords, 4};
constexpr YoloStyle kP6Style{
    "13,17,31,25,24,51,61,45,61,45,48,102,119,96,97,189,97,189,217,184,171,384,324,451,324,451,"
    "545,357,616,618,1024,1024",
    16, kNewCoords, 4};
constexpr YoloStyle kGaussianStyle{"7,10,14,24,27,43,32,97,57,64,92,109,73,175,141,178,144,291",
                                   9,
                                   "classes=10",
                                   3,
                                   19,
                                   "Gaussian_yolo"};
constexpr std::string_view kV2VocAnchors =
    "1.3221,1.73145,3.19275,4.00944,5.05587,8.09892,9.47112,4.84053,11.2364,10.0071";
constexpr std::string_view kV2TinyVocAnchors =
    "1.08,1.19,3.42,4.41,6.63,11.38,9.42,5.11,16.62,10.52";

constexpr OfficialNetwork kOfficialNetworks[] = {
    {"yolov1", 197'328'243, v1},
    {"yolov1-tiny", 27'099'950, v1_tiny},
    {"yolov2", 50'983'561, [] { return v2(80, kV2CocoAnchors); }},
    {"yolov2-voc", 50'676'061, [] { return v2(20, kV2VocAnchors); }},
    {"yolov2-tiny", 11'237'145, [] { return v2_tiny(80, 512, kV2CocoAnchors); }},
    {"yolov2-tiny-voc", 15'867'885, [] { return v2_tiny(20, 1024, kV2TinyVocAnchors); }},
    {"yolo9000", 48'807'501, yolo9000},
    {"yolov3", 62'001'757, [] { return v3(416, false, kV3Style); }},
    {"yolov3-spp", 63'052'381, [] { return v3(608, true, kV3Style); }},
    {"yolov3-tiny", 8'858'734, v3_tiny},
    {"yolov3-tiny-prn", 4'939'758, v3_tiny_prn},
    {"Gaussian_yolov3_BDD", 61'646'347, [] { return v3(512, false, kGaussianStyle); }},
    {"yolov4", 64'429'405, v4},
    {"yolov4-tiny", 6'062'814, v4_tiny},
    {"yolov4-csp", 52'986'205,
     [] {
       return scaled_v4({512, 64, {2, 8, 8, 4}, 1, 2, false, kScaledStyle});
     }},
    {"yolov4x-mish", 99'847'037,
     [] {
       return scaled_v4({640, 80, {3, 10, 10, 5}, 2, 3, false, kScaledStyle});
     }},
    {"yolov4-p5", 70'917'468,
     [] {
       return scaled_v4({896, 64, {3, 15, 15, 7}, 1, 3, true, kP5Style});
     }},
    {"yolov4-p6", 127'717'040,
     [] {
       return scaled_v4({1280, 64, {3, 15, 15, 7, 7}, 1, 3, true, kP6Style});
     }},
    {"yolov7-tiny", 6'241'885, v7_tiny},
    {"yolov7", 36'974'557, [] { return v7(false); }},
    {"yolov7x", 71'409'685, [] { return v7(true); }},
    {"enet-coco", 4'808'270, efficientnet},
    {"yolo-fastest-1.1", 346'062, [] { return fastest(1); }},
    {"yolo-fastest-1.1-xl", 923'486, [] { return fastest(2); }}};

}  // namespace

std::span<const OfficialNetwork> official_networks() {
  return kOfficialNetworks;
}

}  // namespace oncelook::darknet
