// The container of MLIR's bytecode, and its tree of instructions: https://mlir.llvm.org/docs/BytecodeFormat/

#include "module.hpp"
#include "schema.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <ranges>
#include <tuple>

namespace runnel::detail::stablehlo {
namespace {

/// The first version of the bytecode that has each feature.
enum Since : std::uint8_t {
  since_dialect_versions = 1,
  since_nested_sections = 2,
  since_use_orders = 3,
  since_optional_locations = 4,
  since_properties = 5,
  newest_bytecode = 6,
};

/// The producer is "StableHLO_v1.15.0", for example.
void check_producer(std::string_view producer) {
  constexpr std::string_view prefix = "StableHLO_v";
  if (!producer.starts_with(prefix)) {
    fail(Code::unimplemented, "the module was written by {}, and is not a portable StableHLO artifact",
         quote(producer));
  }
  const std::string_view text = producer.substr(prefix.size());
  const std::string_view minor = text.substr(std::min(text.size(), text.find('.') + 1));
  std::array version{std::numeric_limits<int>::max(), 0};
  std::from_chars(text.data(), text.data() + text.size(), version[0]);
  std::from_chars(minor.data(), minor.data() + minor.size(), version[1]);
  if (version > newest_version) {
    fail(Code::unimplemented, "StableHLO {} is not implemented; the newest version that is, is {}.{}", quote(text),
         newest_version[0], newest_version[1]);
  }
}

class BytecodeReader {
 public:
  explicit BytecodeReader(std::string_view bytes) : file_(bytes) {}

  Module read() {
    if (!file_.starts_with("ML\xefR")) {
      fail(Code::unimplemented, "the module is not MLIR bytecode; modules in text form are not implemented");
    }
    Cursor file(file_.substr(4));
    version_ = file.number();
    if (version_ > newest_bytecode)
      fail(Code::unimplemented, "version {} of MLIR's bytecode is not implemented", version_);
    check_producer(file.bytes(file.rest().find('\0')));
    file.byte();

    enum Id : std::uint8_t { strings, dialects, entries, entry_sizes, instructions, properties = 8 };
    std::map<int, Cursor> sections;
    while (!file.is_done()) sections.insert(read_section(file));
    read_strings(sections[strings]);
    read_dialects(sections[dialects]);
    read_entries(sections[entry_sizes], sections[entries]);
    if (Cursor& section = sections[properties]; !section.is_done()) {
      properties_.resize(section.count());
      for (std::string_view& each : properties_) each = section.blob();
    }
    Scope scope;
    Region top = read_block(sections[instructions], scope, 0);
    require(top.instructions.size() == 1 && top.instructions[0].regions.size() == 1, "the bytecode holds no module");
    for (Instruction& each : top.instructions[0].regions[0].instructions) {
      if (each.op != "func" || each.regions.size() != 1) continue;
      const std::optional<Property> name = Property::find(module_.tables, each, "sym_name");
      require(name.has_value(), "a function has no name");
      module_.functions[name->text()] = std::move(each.regions[0]);
    }
    return std::move(module_);
  }

 private:
  /// The file numbers the values within each region that is isolated from those around it. It sets numbers aside for
  /// all the values of a region before those of the regions inside it.
  struct Scope {
    std::map<std::uint64_t, ValueNumber> values;
    std::uint64_t next = 0;
    std::uint64_t reserved = 0;
  };

  template <class T>
  static const T& item(const std::vector<T>& table, std::uint64_t position, std::string_view what) {
    require(position < table.size(), "the module refers to {} {}, which it lacks", what, position);
    return table[position];
  }

  std::pair<int, Cursor> read_section(Cursor& from) const {
    const std::uint8_t id = from.byte();
    const std::uint64_t length = from.number();
    if ((id & 0x80) != 0) {
      const std::uint64_t alignment = from.number();
      require(std::has_single_bit(alignment), "a section has the alignment {}", alignment);
      const auto offset = static_cast<std::uint64_t>(from.rest().data() - file_.data());
      from.bytes(-offset & (alignment - 1));
    }
    return {id & 0x7F, Cursor(from.bytes(length))};
  }

  /// The lengths come first, in reverse. Each string ends in a zero.
  void read_strings(Cursor section) {
    std::vector<std::uint64_t> lengths(section.count());
    for (std::uint64_t& length : lengths) length = section.number();
    for (const std::uint64_t length : std::views::reverse(lengths))
      module_.tables.strings.push_back(section.bytes(length).substr(0, length - 1));
  }

  void read_dialects(Cursor section) {
    const auto read_name = [&](Since since) {
      return version_ >= since ? section.flagged() : std::pair(section.number(), false);
    };
    dialects_.resize(section.count());
    for (std::string_view& dialect : dialects_) {
      const auto [name, has_version] = read_name(since_dialect_versions);
      dialect = module_.tables.string(name);
      if (has_version) read_section(section);
    }
    if (version_ >= since_optional_locations) section.number();  // the number of ops
    while (!section.is_done()) {
      const bool is_vhlo = item(dialects_, section.number(), "dialect") == "vhlo";
      for (std::size_t left = section.count(); left > 0; --left) {
        const std::string_view name = module_.tables.string(read_name(since_properties).first);
        const auto* known = std::ranges::find(op_versions, name, &OpVersion::name);
        const bool is_listed = known != op_versions.end();
        const bool is_known = is_vhlo && (is_listed || name.ends_with("_v1"));
        ops_.push_back({is_known ? name.substr(0, name.size() - 3) : name, is_listed ? known->attributes : ""});
      }
    }
  }

  void read_entries(Cursor sizes, Cursor bytes) {
    const std::size_t attribute_count = sizes.count();
    sizes.number();  // the number of types, which follow the attributes
    Tables& tables = module_.tables;
    while (!sizes.is_done()) {
      const std::string_view dialect = item(dialects_, sizes.number(), "dialect");
      for (std::size_t left = sizes.count(); left > 0; --left) {
        const auto [size, is_binary] = sizes.flagged();
        (tables.attributes.size() < attribute_count ? tables.attributes : tables.types)
            .push_back({is_binary ? dialect : "", bytes.bytes(size)});
      }
    }
  }

  ValueNumber define(Scope& scope, std::size_t count) {
    const ValueNumber first = value_count_;
    for (std::size_t i = 0; i < count; ++i) scope.values[scope.next++] = value_count_++;
    return first;
  }

  /// The order of a value's uses matters only to MLIR.
  static void skip_use_orders(Cursor& from, std::size_t value_count) {
    for (std::size_t left = value_count > 1 ? from.count() : 1; left > 0; --left) {
      if (value_count > 1) from.number();
      for (std::uint64_t uses = from.flagged().first; uses > 0; --uses) from.number();
    }
  }

  Region read_block(Cursor& from, Scope& scope, int depth) {
    Region region;
    const auto [instruction_count, has_arguments] = from.flagged();
    if (has_arguments) {
      region.argument_types.resize(from.count());
      for (std::size_t& type : region.argument_types) {
        bool has_location = true;
        std::tie(type, has_location) =
            version_ >= since_optional_locations ? from.flagged() : std::pair(from.number(), true);
        if (has_location) from.number();
      }
      if (version_ >= since_use_orders && from.byte() != 0) skip_use_orders(from, region.argument_types.size());
    }
    region.first_argument = define(scope, region.argument_types.size());
    for (std::uint64_t i = 0; i < instruction_count; ++i)
      region.instructions.push_back(read_instruction(from, scope, depth));
    return region;
  }

  Region read_region(Cursor& from, Scope& scope, int depth) {
    constexpr int deepest = 64;
    require(depth <= deepest, "the module's regions are nested more than {} deep", deepest);
    const std::uint64_t blocks = from.number();
    if (blocks == 0) return {};
    require(blocks == 1, "a region has {} blocks, and not one", blocks);
    const std::uint64_t next = scope.next;
    const std::uint64_t first = scope.next = scope.reserved;
    scope.reserved += from.count();
    Region region = read_block(from, scope, depth);
    scope.values.erase(scope.values.lower_bound(first), scope.values.end());
    scope.next = next;
    scope.reserved = first;
    return region;
  }

  Instruction read_instruction(Cursor& from, Scope& scope, int depth) {
    enum Part : std::uint8_t {
      dictionary = 1,
      results = 2,
      operands = 4,
      successors = 8,
      regions = 16,
      use_orders = 32,
      properties = 64
    };
    const OpVersion& op = item(ops_, from.number(), "op");
    Instruction instruction{.op = op.name, .attribute_names = op.attributes};
    const std::uint8_t parts = from.byte();
    const auto has = [parts](Part part) { return (parts & part) != 0; };
    from.number();  // its location
    if (has(dictionary)) instruction.dictionary = from.number();
    if (has(properties)) instruction.properties = item(properties_, from.number(), "the properties");
    instruction.result_types.resize(has(results) ? from.count() : 0);
    for (std::size_t& type : instruction.result_types) type = from.number();
    instruction.operands.resize(has(operands) ? from.count() : 0);
    for (ValueNumber& operand : instruction.operands) {
      const auto defined = scope.values.find(from.number());
      require(defined != scope.values.end(), "{} reads a value before that is defined", quote(op.name));
      operand = defined->second;
    }
    require(!has(successors), "{} jumps to another block", quote(op.name));
    if (has(use_orders)) skip_use_orders(from, instruction.result_types.size());
    if (has(regions)) {
      const auto [count, is_isolated] = from.flagged();
      const bool is_nested = is_isolated && version_ >= since_nested_sections;
      Cursor nested = is_nested ? read_section(from).second : Cursor();
      Scope own;
      for (std::uint64_t i = 0; i < count; ++i)
        instruction.regions.push_back(read_region(is_nested ? nested : from, is_isolated ? own : scope, depth + 1));
    }
    instruction.first_result = define(scope, instruction.result_types.size());
    return instruction;
  }

  std::string_view file_;
  std::uint64_t version_ = 0;
  std::vector<std::string_view> dialects_;
  std::vector<OpVersion> ops_;
  std::vector<std::string_view> properties_;
  ValueNumber value_count_ = 0;
  Module module_;
};

}  // namespace

const Region& Module::function(std::string_view name) const {
  const auto found = functions.find(name);
  require(found != functions.end(), "the module has no function {}", quote(name));
  return found->second;
}

Module read_module(std::string_view bytes) { return BytecodeReader(bytes).read(); }

}  // namespace runnel::detail::stablehlo
