#!/usr/bin/env bash
# Usage: fashion_pictures.sh EXAMPLE_FASHION
source "$(dirname "$0")/checks.sh"
demo=$1 folder=$source_dir/examples/fashion

name_of() { "$demo" "$folder/model" "$1" | sed -E 's/.*: (.*) \([0-9]+%\)$/\1/; s/ /-/' | tr '[:upper:]' '[:lower:]'; }

(($(find "$folder/model" -type f -exec cat {} + | wc -c) < 300000)) || fail "the model has outgrown 300 KB"

for picture in "$folder"/pictures/*.png; do
  label=$(basename "$picture" .png)
  check_output "$label" name_of "$picture"

  mkdir "$label"
  cd "$label"
  pngtopam "$picture" >dark.pgm
  pnminvert dark.pgm >light.pgm
  pamtopng light.pgm >light-on-black.png
  pamscale 0.25 dark.pgm | pamtopng >small.png
  pamscale 7.3 dark.pgm | pnmpad -white -left 900 -top 50 -bottom 300 | pamtopng >large-and-off-centre.png
  pamdepth 65535 dark.pgm | pamtopng >16-bit.png
  pgmtoppm rgb:a0/10/20-rgb:e0/f0/d0 dark.pgm >colour.ppm
  pamtopng -interlace colour.ppm >interlaced-colour.png
  pnmtopng colour.ppm >palette.png
  pnmtojpeg colour.ppm >colour.jpg
  # In these the colour is flat, and the item is all in the alpha channel.
  pamfunc -multiplier 0 dark.pgm | pnmtopng -force -alpha light.pgm >black-on-transparent.png
  pamfunc -adder 255 dark.pgm | pnmtopng -force -alpha light.pgm >white-on-transparent.png
  for variant in *.png *.jpg; do check_output "$label" name_of "$PWD/$variant"; done
  cd ..
done
