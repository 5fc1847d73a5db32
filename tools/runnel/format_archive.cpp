// Zip and tar archives, through libarchive.

#include "formats.hpp"
#include "progress.hpp"

#include <runnel/io/quote.hpp>

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>
#include <clocale>
#include <filesystem>
#include <memory>

namespace runnel::cli {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

/// libarchive gives and takes names in the thread's locale, and in the "C" locale refuses all but ASCII.
class Utf8Names {
 public:
  Utf8Names() : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), earlier_(uselocale(utf8_)) {}
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() {
    uselocale(earlier_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t earlier_;
};

/// A warning is about a name's encoding or an attribute, and not about the contents.
void check_archive(const Archive& file, la_ssize_t status, la_ssize_t worst = ARCHIVE_WARN) {
  if (status >= worst) return;
  const char* cause = archive_error_string(file.get());
  fail(Code::data_loss, "the archive cannot be read: {}", quote(cause != nullptr ? cause : "it is cut short"));
}

ArchiveEntry describe_entry(archive_entry* entry) {
  const auto normal = [](const std::filesystem::path& path) { return path.lexically_normal().relative_path(); };
  const char* name = archive_entry_pathname(entry);
  const std::filesystem::path path = normal(name != nullptr ? name : "");
  std::filesystem::path link;
  if (const char* hard = archive_entry_hardlink(entry)) link = normal(hard);
  if (const char* soft = archive_entry_symlink(entry)) link = (path.parent_path() / soft).lexically_normal();
  return {path.string(), link.string(), static_cast<std::uint64_t>(archive_entry_size(entry))};
}

}  // namespace

ArchivedFiles unpack_archive(const std::string& path, std::size_t most_bytes,
                             FunctionRef<bool(const ArchiveEntry&)> is_wanted) {
  const Utf8Names names;
  const Archive file(archive_read_new(), &archive_free);
  archive_read_support_filter_gzip(file.get());
  archive_read_support_format_tar(file.get());
  archive_read_support_format_zip(file.get());
  std::string block(std::size_t{1} << 16U, '\0');
  const int opened = archive_read_open_filename(file.get(), path.c_str(), block.size());
  require(opened == ARCHIVE_OK || archive_errno(file.get()) != EILSEQ,
          "it holds no tar or zip archive; if it is one compressed file, decompress it first, as with gunzip");
  check_archive(file, opened);

  ArchivedFiles files;
  Progress progress;
  std::size_t total = 0;
  const auto require_room = [&](std::uint64_t bytes) {
    if (bytes <= most_bytes - total) return;
    fail(Code::resource_exhausted, "the archive holds more than {} bytes; raise --limit-total-bytes", most_bytes);
  };
  for (archive_entry* header = nullptr;;) {
    const int status = archive_read_next_header(file.get(), &header);
    if (status == ARCHIVE_EOF) return files;
    check_archive(file, status);
    const ArchiveEntry entry = describe_entry(header);
    if (archive_entry_filetype(header) == AE_IFDIR || !is_wanted(entry) || !entry.link.empty()) continue;
    require_room(entry.size);
    std::string& bytes = files[entry.name] = std::string();
    // The declared size may be false, so memory is taken only as the bytes come. A wrong checksum is a mere warning.
    while (const la_ssize_t count = archive_read_data(file.get(), block.data(), block.size())) {
      check_archive(file, count, ARCHIVE_OK);
      require_room(count);
      bytes.append(block, 0, count);
      total += count;
      progress.update([&] { return "unpacking: " + std::to_string(total >> 20U) + " MB"; });
    }
  }
}

std::string zip_archive(const ArchivedFiles& files) {
  const Utf8Names names;
  std::string zip;
  const auto append = [](archive* /*file*/, void* to, const void* bytes, std::size_t count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), count);
    return static_cast<la_ssize_t>(count);
  };
  const Archive file(archive_write_new(), &archive_free);
  const auto check = [&](la_ssize_t status) {
    if (status < ARCHIVE_OK)
      fail(Code::invalid_argument, "cannot make the archive: {}", archive_error_string(file.get()));
  };
  check(archive_write_set_format_zip(file.get()));
  check(archive_write_set_options(file.get(), "zip:compression=store,zip:hdrcharset=UTF-8"));
  check(archive_write_set_bytes_per_block(file.get(), 0));
  check(archive_write_open(file.get(), &zip, nullptr, append, nullptr));
  for (const auto& [name, bytes] : files) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), &archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644U);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    check(archive_write_header(file.get(), entry.get()));
    for (std::string_view rest = bytes; !rest.empty();) {
      const la_ssize_t count = archive_write_data(file.get(), rest.data(), rest.size());
      check(count);
      rest.remove_prefix(count);
    }
  }
  check(archive_write_close(file.get()));
  return zip;
}

}  // namespace runnel::cli
