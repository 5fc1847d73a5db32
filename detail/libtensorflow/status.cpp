// Statuses, buffers and the version.

#include "status.hpp"

#include "unimplemented.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <new>

namespace runnel::libtensorflow {
namespace {

void set_status(TF_Status* status, Code code, std::string_view message) noexcept {
  if (status == nullptr) return;
  status->code = static_cast<TF_Code>(code);
  try {
    status->message = message;
  } catch (const std::bad_alloc&) {
    status->message.clear();
  }
}

}  // namespace

void report_exception(TF_Status* status) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    set_status(status, error.code(), error.message());
  } catch (const std::bad_alloc&) {
    set_status(status, Code::resource_exhausted, "out of memory");
  } catch (const std::exception& error) {
    set_status(status, Code::internal, error.what());
  } catch (...) {
    set_status(status, Code::unknown, "an exception of an unknown type");
  }
}

void refuse(const char* function, TF_Status* status) noexcept {
  TF_Status own;
  guarded(status != nullptr ? status : &own,
          [&] { fail(Code::unimplemented, "{} is not implemented in Runnel's libtensorflow", function); });
  if (status == nullptr) static_cast<void>(std::fprintf(stderr, "%s\n", own.message.c_str()));
}

void fill_buffer(TF_Buffer* buffer, std::string_view bytes) {
  require(given(buffer, "the buffer to fill").data == nullptr, "the buffer to fill is not empty");
  char* const copy = new char[bytes.size()];
  std::ranges::copy(bytes, copy);
  *buffer = {copy, bytes.size(), [](void* data, std::size_t /*length*/) { delete[] static_cast<char*>(data); }};
}

}  // namespace runnel::libtensorflow

using namespace runnel;
using namespace runnel::libtensorflow;

const char* TF_Version() { return RUNNEL_TENSORFLOW_VERSION "-runnel-" RUNNEL_VERSION; }

TF_Status* TF_NewStatus() { return new (std::nothrow) TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  set_status(status, static_cast<Code>(code), code == TF_OK ? "" : given_text(message));
}

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* proto, size_t proto_len) {
  return guarded(nullptr, [&] {
    auto buffer = std::make_unique<TF_Buffer>();
    fill_buffer(buffer.get(), given_bytes(proto, proto_len));
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr)
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}
