#include "durable.hpp"

#include "file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace runnel::detail {
namespace {

std::filesystem::path or_working_directory(const std::filesystem::path& path) { return path.empty() ? "." : path; }

std::filesystem::path folder_for(const std::filesystem::path& path, LockedFolder::Use use) {
  if (use == LockedFolder::Use::writing) make_folders(path);
  return or_working_directory(path);
}

int exchange_names(const char* a, const char* b) {
#ifdef __APPLE__
  return renamex_np(a, b, RENAME_SWAP);
#else
  return renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE);
#endif
}

}  // namespace

Descriptor::Descriptor(std::filesystem::path path, int flags)
    : path_(std::move(path)), number_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) fail_with_errno("open", path_);
}

Descriptor::~Descriptor() { ::close(number_); }

void Descriptor::write(std::string& bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (written > 0) bytes.erase(0, written);
  }
}

void Descriptor::sync() const {
  while (::fsync(number_) != 0) {
    if (errno != EINTR) fail_with_errno("sync", path_);
  }
}

void sync_path(const std::filesystem::path& path) { Descriptor(or_working_directory(path), O_RDONLY).sync(); }

void make_folders(const std::filesystem::path& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& name : path) {
    const std::filesystem::path parent = folder;
    folder /= name;
    std::error_code error;
    if (std::filesystem::create_directory(folder, error)) sync_path(parent);
    if (error) fail_with_errno("make the folder", folder, error.value());
  }
}

void write_synced_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  write_file_in_place(path, parts);
  sync_path(path);
  sync_path(path.parent_path());
}

void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::error_code error;  // some file systems have no permissions
  const std::filesystem::file_status old = std::filesystem::status(from, error);
  if (!error) std::filesystem::permissions(to, old.permissions(), error);
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  const int error = visit_folder(folder, [&](const std::filesystem::path& entry) {
    names.push_back(entry.filename().string());
    return true;
  });
  if (error != 0) fail_with_errno("list", folder, error);
  std::ranges::sort(names);
  return names;
}

LockedFolder::LockedFolder(const std::filesystem::path& path, Use use)
    : folder_(folder_for(path, use), O_RDONLY | O_DIRECTORY) {
  while (::flock(folder_.number(), use == Use::writing ? LOCK_EX : LOCK_SH) != 0) {
    if (errno != EINTR) fail_with_errno("lock", folder_.path());
  }
}

// Closing the descriptor would not release the lock if the host has forked, since the child has a copy.
LockedFolder::~LockedFolder() { ::flock(folder_.number(), LOCK_UN); }

bool LockedFolder::has(const std::string& name) const {
  std::error_code error;
  const bool exists = std::filesystem::exists(path() / name, error);
  if (error) fail_with_errno("read", path() / name, error.value());
  return exists;
}

void LockedFolder::replace_file(const std::string& name, std::string_view bytes) const {
  try {
    write_file_in_place(path() / staging_name(name), {&bytes, 1});
    copy_permissions(path() / name, path() / staging_name(name));
    sync_path(path() / staging_name(name));
    rename_staged(name);
  } catch (...) {
    remove_staged(name);
    throw;
  }
}

void LockedFolder::commit_folder(const std::string& name) const {
  sync_path(path() / staging_name(name));
  if (!has(name) || names_in(path() / name).empty()) {
    rename_staged(name);
    return;
  }
  if (exchange_names((path() / staging_name(name)).c_str(), (path() / name).c_str()) != 0) {
    fail_with_errno("replace in one step the folder", path() / name);
  }
  sync();
  remove_staged(name);
}

void LockedFolder::rename_staged(const std::string& name) const {
  if (std::rename((path() / staging_name(name)).c_str(), (path() / name).c_str()) != 0) {
    fail_with_errno("write", path() / name);
  }
  sync();
}

void LockedFolder::remove_file(const std::string& name) const {
  if (::unlink((path() / name).c_str()) != 0 && errno != ENOENT) fail_with_errno("remove", path() / name);
}

void LockedFolder::remove_staged(const std::string& name) const {
  std::error_code error;
  std::filesystem::remove_all(path() / staging_name(name), error);
  if (error) fail_with_errno("remove", path() / staging_name(name), error.value());
}

}  // namespace runnel::detail
