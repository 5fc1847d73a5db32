#!/usr/bin/env bash
# The archive of libtensorflow: what it needs and exports, and each way in which programs link it.
source "$(dirname "$0")/consumer.sh"

cpack --config "$1/CPackLibtensorflowConfig.cmake" -B "$PWD/packed"
mkdir unpacked
tar -x -f packed/libtensorflow-*.tar.gz -C unpacked
check_output $'LICENSE\ninclude\nlib' env LC_ALL=C ls unpacked
library=unpacked/lib/libtensorflow.so.2

size=$(stat --dereference --format=%s $library)
echo "libtensorflow.so.2 has $size bytes"
((size <= 15000000)) || fail "it is over 15 MB"
other_needs() { readelf --dynamic $library | grep NEEDED | grep -vE '\[(lib(stdc\+\+|m|gcc_s|c|pthread)\.so|ld-)' || true; }
check_output "" other_needs
exports() { nm --dynamic --defined-only $library | awk '$2 != "A" { print $3 }' | LC_ALL=C sort; }
check_output "$(sed 's/.*/&@@tensorflow\n&@VERS_1.0/' "$source_dir/detail/libtensorflow/exports.txt" | LC_ALL=C sort)" exports

for header in $(cd unpacked/include && find . -name '*.h'); do
  cc -std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -fsyntax-only -I unpacked/include -x c - <<<"#include <$header>
int main(void) { return 0; }"
done

cat >main.c <<'END'
#include <stdio.h>
#include <tensorflow/c/c_api.h>
int main(void) { return printf("%.2s\n", TF_Version()) < 0; }
END
run_app() { check_output 2. env LD_LIBRARY_PATH="$PWD/unpacked/lib" ./app; }
# pkg-config would escape the space in this folder's name.
read -ra flags < <(pkg-config --define-variable=prefix=unpacked --cflags --libs unpacked/lib/pkgconfig/tensorflow.pc)
cc main.c "${flags[@]}" -o app
run_app

# A program that was linked with Google's library asks for the other version, and perhaps for another name.
for name in libtensorflow.so.2 libtensorflow_framework.so.2 libtensorflow_cc.so.2; do
  cc -shared -fPIC -x c - -Wl,-soname,$name,--version-script=<(echo 'VERS_1.0 { TF_*; };') -o google.so <<<'void TF_Version(void) {}'
  cc main.c -I unpacked/include google.so -o app
  run_app
done

cmake --install "$1" --prefix "$PWD/prefix"
[[ -z $(find prefix -iname '*tensorflow*' \( -name '*.so*' -o -name '*.pc' -o -name c_api.h \) -not -path 'prefix/libtensorflow/*') ]] ||
  fail "the install could cover a real libtensorflow"
printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(app LANGUAGES C CXX)' \
  'find_package(runnel REQUIRED COMPONENTS libtensorflow)' 'add_executable(app main.c)' \
  'target_link_libraries(app PRIVATE runnel::libtensorflow)' >CMakeLists.txt
cmake -S . -B app-build -DCMAKE_PREFIX_PATH="$PWD/prefix"
cmake --build app-build
check_output 2. app-build/app
