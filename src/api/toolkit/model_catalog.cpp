#include <fmt/core.h>

#include "oncelook/named_models.h"

namespace oncelook {
namespace {

constexpr const char* kDarknetReleases = "https://github.com/AlexeyAB/darknet/releases/download";
constexpr const char* kDarknetConfigs =
    "https://raw.githubusercontent.com/AlexeyAB/darknet/"
    "59596d7880f6504768df41d6daa586f5cb2b932f/cfg";
constexpr const char* kRedmonFiles = "https://pjreddie.com/media/files";
constexpr const char* kYoloFastestFiles =
    "https://raw.githubusercontent.com/dog-qiuqiu/Yolo-Fastest/"
    "96a2900d163196c396e73f3fdab04ca4dd9a2f70/ModelZoo/yolo-fastest-1.1_coco";

struct Origin {
  std::string folder;
  const char* digest;
};

NamedModel darknet_entry(const char* name, const char* description, const Origin& config,
                         const Origin& weights) {
  return {name,
          description,
          {{fmt::format("{}/{}.cfg", config.folder, name), config.digest},
           {fmt::format("{}/{}.weights", weights.folder, name), weights.digest}}};
}

NamedModel onnx_zoo_entry(const char* name, const char* description, const char* stem,
                          const char* digest) {
  const std::string address =
      fmt::format("https://huggingface.co/onnxmodelzoo/{0}/resolve/main/{0}.onnx", stem);
  return {name, description, {{address, digest}}};
}

}  // namespace

// The SHA-1 digests are those that OpenCV's test data lists; no stronger ones are published.
std::span<const NamedModel> named_models() {
  static const std::string yolov4_release = std::string(kDarknetReleases) + "/yolov4";
  static const NamedModel models[] = {
      darknet_entry("yolov4-tiny", "COCO, 416x416, 24 MB; the default",
                    {kDarknetConfigs,
                     "sha256:f858e3724962eedf3ac44e3b6cb3f0c3d9ed067c306bb831f539c578b924c90e"},
                    {yolov4_release, "sha1:451caaab22fb9831aa1a5ee9b5ba74a35ffa5dcb"}),
      darknet_entry("yolov4", "COCO, 608x608, 258 MB",
                    {kDarknetConfigs,
                     "sha256:a6d0f8e5c62cc8378384f75a8159b95fa2964d4162e33351b00ac82e0fc46a34"},
                    {yolov4_release, "sha1:0143deb6c46fcc7f74dd35bf3c14edc3784e99ee"}),
      darknet_entry("yolov4x-mish", "COCO, 640x640, 399 MB",
                    {kDarknetConfigs,
                     "sha256:c26cdc3a9761c9876044665f07a9af1b98724b37ba318ec750195031dd81b802"},
                    {std::string(kDarknetReleases) + "/darknet_yolo_v4_pre",
                     "sha1:a6f2879af2241de2e9730d317a55db6afd0af00b"}),
      darknet_entry("yolov3", "COCO, 416x416, 248 MB",
                    {kDarknetConfigs,
                     "sha256:370c7b08d2350fd105a79af9b106c02217d659cd2a5c1e8319a65fa4ced610fa"},
                    {kRedmonFiles, "sha1:520878f12e97cf820529daea502acca380f1cb8e"}),
      darknet_entry("yolov2-tiny-voc", "Pascal VOC, 416x416, 63 MB",
                    {kDarknetConfigs,
                     "sha256:1e012b455b845579096378b0ab4a82f1d9cb53b3b1282724a6de5d45537cb7e6"},
                    {kRedmonFiles, "sha1:24b4bd049fc4fa5f5e95f684a8967e65c625dff9"}),
      darknet_entry("yolo-fastest-1.1-xl", "COCO, 320x320, 3.7 MB",
                    {kYoloFastestFiles,
                     "sha256:c458427acc4fbeabceff4528ef7b65b066c0308ce599460f8ba299eba63abad3"},
                    {kYoloFastestFiles,
                     "sha256:fac5fb41786c1f38f04972a658443b189f48720d7d117f9a044100e98a35b0c5"}),
      darknet_entry("yolo-fastest-1.1", "COCO, 320x320, 1.4 MB",
                    {kYoloFastestFiles,
                     "sha256:f6df5775c1e862998cf69046eba9265be3ae84dfe8b2caab7529823f0795bf70"},
                    {kYoloFastestFiles,
                     "sha256:1c445c42bbd6df63edea2cc69f99667b5650d663ca11e34b116240740cd42890"}),
      onnx_zoo_entry("yolov2-tiny-onnx", "Pascal VOC, from the ONNX model zoo", "tinyyolov2-8",
                     "sha256:583fb7fdc948435ceac9fa82efc7708701efe8382a859a3dd46526b155f5f2ae"),
      onnx_zoo_entry("yolov3-tiny-onnx", "COCO, from the ONNX model zoo", "tiny-yolov3-11",
                     "sha256:f715cc2d99740d22d312777e20d9de2b2ecdc250155be8fd3752ce7e8b823521"),
      onnx_zoo_entry("yolov4-onnx", "COCO, from the ONNX model zoo", "yolov4",
                     "sha256:1881fe9c506c970d7866cb4bfc33bda791ce46951a3c39c45ace2ff2b9daf369"),
  };
  return models;
}

}  // namespace oncelook
