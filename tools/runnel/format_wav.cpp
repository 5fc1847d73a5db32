// WAV files, through libsndfile. The op DecodeWav would take only 16 bits a sample, as TensorFlow's does.

#include "formats.hpp"

#include <sndfile.hh>

#include <algorithm>
#include <cstdio>

namespace runnel::cli {
namespace {

/// Bytes that libsndfile reads as if they were a file.
struct SoundBytes {
  std::string_view bytes;
  sf_count_t position = 0;

  static SoundBytes& of(void* file) { return *static_cast<SoundBytes*>(file); }
  static sf_count_t length(void* file) { return std::ssize(of(file).bytes); }
  static sf_count_t tell(void* file) { return of(file).position; }

  static sf_count_t seek(sf_count_t offset, int whence, void* file) {
    const sf_count_t origin = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? tell(file) : length(file));
    return of(file).position = origin + std::clamp(offset, -origin, length(file) - origin);
  }

  static sf_count_t read(void* to, sf_count_t count, void* file) {
    const auto copied = static_cast<sf_count_t>(of(file).bytes.copy(static_cast<char*>(to), count, tell(file)));
    of(file).position += copied;
    return copied;
  }
};

}  // namespace

Sound decode_wav(std::string_view bytes, bool as_stored, std::size_t most_bytes) {
  SoundBytes source{bytes};
  SF_VIRTUAL_IO calls{&SoundBytes::length, &SoundBytes::seek, &SoundBytes::read, nullptr, &SoundBytes::tell};
  SndfileHandle file(calls, &source);
  if (file.error() != SF_ERR_NO_ERROR) fail(Code::data_loss, "cannot read it as a WAV file: {}", file.strError());
  file.command(SFC_SET_NORM_DOUBLE, nullptr, as_stored ? SF_FALSE : SF_TRUE);
  if (static_cast<std::size_t>(file.frames()) > most_bytes / sizeof(double) / file.channels())
    fail(Code::resource_exhausted, "its {} frames pass the limit of {} bytes", file.frames(), most_bytes);
  Sound sound{Tensor(DType::float64, {file.frames(), file.channels()}), file.samplerate()};
  if (file.readf(sound.samples.mutable_values<double>().data(), file.frames()) != file.frames())
    fail(Code::data_loss, "the WAV file is truncated");
  return sound;
}

}  // namespace runnel::cli
