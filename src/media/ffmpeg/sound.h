#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "media/ffmpeg/av.h"

namespace oncelook::av {

/// Carries a source's sound into an MP4 file. What browsers play is copied, and the rest becomes
/// AAC. The reader's thread offers and pushes; the writer's thread does the rest.
class SoundTrack {
 public:
  using Sink = std::function<void(AVPacket& packet, AVRational time_base)>;

  /// Whether packets of this stream are wanted. The first stream decides the format.
  bool offer(const AVStream& source);
  /// Its times are in `time_base`, and count from the start of the run.
  void push(Owned<AVPacket> packet, AVRational time_base);

  /// Null if there is no sound.
  AVStream* add_stream_to(AVFormatContext& file);
  void write_waiting(const Sink& sink);
  void finish(const Sink& sink);

 private:
  bool open_codecs();
  void transcode(const AVPacket& packet, const Sink& sink);
  void buffer(const AVFrame& decoded);
  void encode_buffered(int least_samples, const Sink& sink);
  void encode(const AVFrame* frame, const Sink& sink);

  std::mutex mutex_;
  std::deque<Owned<AVPacket>> waiting_;
  Owned<AVCodecParameters> source_;
  AVRational time_base_{};
  bool too_late_ = false;

  Owned<AVCodecContext> decoder_;
  Owned<AVCodecContext> encoder_;
  Owned<SwrContext> resampler_;
  Owned<AVAudioFifo> samples_;
  /// The time of the first of `samples_`, in samples.
  int64_t next_sample_ = 0;
};

}  // namespace oncelook::av
