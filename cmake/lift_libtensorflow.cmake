# cpack runs this before it packs libtensorflow. It moves the contents of that folder to the top of the archive.
set(staged ${CPACK_TEMPORARY_DIRECTORY})
file(GLOB entries RELATIVE ${staged}/libtensorflow ${staged}/libtensorflow/*)
foreach(entry IN LISTS entries)
  file(RENAME ${staged}/libtensorflow/${entry} ${staged}/${entry})
endforeach()
file(REMOVE_RECURSE ${staged}/libtensorflow)
