# Defines runnel::nghttp2 if the library is there. The build and an installed package both use it.
find_library(RUNNEL_NGHTTP2_LIBRARY nghttp2)
if(RUNNEL_NGHTTP2_LIBRARY AND NOT TARGET runnel::nghttp2)
  add_library(runnel::nghttp2 UNKNOWN IMPORTED GLOBAL)
  set_target_properties(runnel::nghttp2 PROPERTIES IMPORTED_LOCATION "${RUNNEL_NGHTTP2_LIBRARY}")
endif()
set(runnel_nghttp2_advice
  "runnel::remote needs nghttp2, which on Debian is in libnghttp2-dev. Install it, or set RUNNEL_NGHTTP2_LIBRARY.")
