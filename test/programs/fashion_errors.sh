#!/usr/bin/env bash
# Usage: fashion_errors.sh EXAMPLE_FASHION
source "$(dirname "$0")/checks.sh"
demo=$1 model=$source_dir/examples/fashion/model bag=$source_dir/examples/fashion/pictures/bag.png

touch empty.png
echo "not a picture" >text.png
head -c 200 "$bag" >truncated.png
pgmmake 0.5 40 30 | pamtopng >blank.png
pgmmake 0.5 1 1 | pamtopng >one-pixel.png

check_failure 2 "usage:" "$demo" "$model"
check_failure 1 "error: NotFound" "$demo" missing-model "$bag"
check_failure 1 "missing.png: cannot open it" "$demo" "$model" missing.png
check_failure 1 "this is a folder" "$demo" "$model" .
for file in empty.png text.png truncated.png; do
  check_failure 1 "$file: cannot read it as a PNG or JPEG picture" "$demo" "$model" "$file"
done
for file in blank.png one-pixel.png; do
  check_failure 1 "$file: the picture is blank" "$demo" "$model" "$file"
done

[[ $("$demo" "$model" text.png "$bag" 2>/dev/null) == *"bag.png: bag"* ]] || fail "a bad file stopped the next one"
