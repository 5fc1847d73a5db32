#include "runtime.hpp"

#include "check.hpp"

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <tuple>

namespace runnel::detail {
namespace {

/// An attribute is found by its key, which a library would normally keep in a global. Here the key stands in the name
/// of MPI_COMM_SELF, after this text.
constexpr std::string_view key_prefix = "runnel:";

std::string name_of_self() {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  check_mpi(MPI_Comm_get_name(MPI_COMM_SELF, name.data(), &length), "MPI_Comm_get_name");
  return {name.data(), static_cast<std::size_t>(length)};
}

/// Null if no communicator lives.
std::shared_ptr<MpiRuntime> published_runtime() {
  const std::string name = name_of_self();
  if (!name.starts_with(key_prefix)) return nullptr;
  int key = MPI_KEYVAL_INVALID;
  std::from_chars(name.data() + key_prefix.size(), name.data() + name.size(), key);
  MpiRuntime* runtime = nullptr;
  int is_found = 0;
  check_mpi(MPI_Comm_get_attr(MPI_COMM_SELF, key, static_cast<void*>(&runtime), &is_found), "MPI_Comm_get_attr");
  return is_found != 0 ? runtime->weak_from_this().lock() : nullptr;
}

bool is_mpi_initialized() {
  if (is_mpi_finalized()) fail(Code::failed_precondition, "MPI has been finalised, and cannot start again");
  int is_initialized = 0;
  MPI_Initialized(&is_initialized);
  return is_initialized != 0;
}

int mpi_thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level;
}

bool is_main_thread() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  return is_main != 0;
}

void finalize_if_on_main_thread() {
  if (!is_mpi_finalized() && is_main_thread()) MPI_Finalize();
}

}  // namespace

bool is_mpi_finalized() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  return is_finalized != 0;
}

bool may_call_mpi() { return mpi_thread_level() >= MPI_THREAD_SERIALIZED || is_main_thread(); }

void require_may_call_mpi() {
  if (is_mpi_finalized()) fail(Code::failed_precondition, "MPI has been finalised before this communicator's last use");
  if (may_call_mpi()) return;
  fail(Code::failed_precondition,
       "only the thread that initialised MPI may call it; ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
}

std::shared_ptr<MpiRuntime> MpiRuntime::start() {
  if (is_mpi_initialized()) {
    fail(Code::failed_precondition, "MPI is initialised already; use Communicator(MPI_COMM_WORLD)");
  }
  // With this level, the host's own calls need not wait for the threads that run sessions.
  int level = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
  auto runtime = std::make_shared<MpiRuntime>(true);
  runtime->publish();
  return runtime;
}

std::shared_ptr<MpiRuntime> MpiRuntime::join() {
  if (!is_mpi_initialized()) {
    fail(Code::failed_precondition, "MPI is not initialised; call MPI_Init_thread, or use Communicator::initialize");
  }
  require_may_call_mpi();
  if (std::shared_ptr<MpiRuntime> known = published_runtime()) return known;
  auto runtime = std::make_shared<MpiRuntime>(false);
  if (mpi_thread_level() == MPI_THREAD_SERIALIZED) runtime->publish();  // at no other level must threads take turns
  return runtime;
}

void MpiRuntime::publish() {
  name_before_ = name_of_self();
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key_, nullptr),
            "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this), "MPI_Comm_set_attr");
  check_mpi(MPI_Comm_set_name(MPI_COMM_SELF, detail::format("{}{}", key_prefix, key_).c_str()), "MPI_Comm_set_name");
}

MpiRuntime::~MpiRuntime() {
  if (is_mpi_finalized()) return;
  if (key_ != MPI_KEYVAL_INVALID) {
    MPI_Comm_set_name(MPI_COMM_SELF, name_before_.c_str());
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
  }
  // Waiting for the others would keep an error from being reported, and the job from ending.
  if (!finalizes_ || std::uncaught_exceptions() > uncaught_exceptions_) return;
  if (is_main_thread()) {
    MPI_Finalize();
  } else {
    // Only the thread that initialised MPI may finalise it, and the end of the program is when that next comes by.
    std::ignore = std::atexit(finalize_if_on_main_thread);
  }
}

}  // namespace runnel::detail
