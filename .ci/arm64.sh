# shellcheck shell=bash disable=SC2154  # tools/setup.sh sets the variables
# A Debian in a folder that seems to be an aarch64 machine, so that the tests need not know of the emulator. Its compiler
# is a cross compiler, which runs at full speed, and what that builds runs in qemu-user. It needs Linux 6.7, where a
# namespace can have its own binfmt_misc, and so changes nothing outside its folder.

arm64=$root/build-matrix/debian-arm64

make_arm64_root() {
  local package tool packages=(g++-aarch64-linux-gnu libstdc++6:arm64 qemu-user-binfmt)
  install_packages mmdebstrap qemu-user
  [[ ! -d $arm64 ]] || return 0
  for package in "${test_packages[@]}"; do
    case $package in
      g++) ;;
      libboost-dev | libcli11-dev | libeigen3-dev) packages+=("$package") ;;
      lib* | zlib*) packages+=("$package:arm64") ;;
      *) packages+=("$package") ;;
    esac
  done

  local unfinished=$arm64.unfinished
  rm -rf "$unfinished"
  mkdir -p "$unfinished$root"
  mmdebstrap --quiet --variant=apt --architectures=amd64,arm64 --include="${packages[*]}" bookworm - |
    tar -x -C "$unfinished" --no-same-owner --exclude='./dev/*'
  for tool in ar nm objcopy pkg-config ranlib readelf strings strip; do
    ln -s "/usr/bin/aarch64-linux-gnu-$tool" "$unfinished/usr/local/bin/$tool"
  done
  # A cross compiler has no native processor, so it is told of one with the usual extensions. It would also note every
  # argument whose passing changed in g++ 10.
  for tool in cc:gcc c++:g++; do
    cat >"$unfinished/usr/local/bin/${tool%:*}" <<END
#!/bin/bash
exec aarch64-linux-gnu-${tool#*:} -Wno-psabi "\${@/#-march=native/-march=armv8.2-a+dotprod+fp16}"
END
    chmod +x "$unfinished/usr/local/bin/${tool%:*}"
  done
  mv "$unfinished" "$arm64"
}

# in_arm64_root COMMAND...: the checkout has the same path there.
in_arm64_root() {
  # shellcheck disable=SC2016  # the inner shell expands them
  unshare --map-root-user --mount bash -ec '
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    cat "$0/usr/lib/binfmt.d/qemu-aarch64.conf" >/proc/sys/fs/binfmt_misc/register
    for folder in /dev /proc /sys; do mount --rbind $folder "$0$folder"; done
    mount --bind "$1" "$0$1"
    PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root exec chroot "$0" "${@:2}"' "$arm64" "$root" "$@"
}
