# Defines the targets, for both the installed package and a build from source. Further arguments go to add_library.
function(_weft_add_targets include_dir lib_dir static_library soname)
    add_library(weft::weft SHARED IMPORTED ${ARGN})
    set_target_properties(weft::weft PROPERTIES
        IMPORTED_LOCATION "${lib_dir}/${soname}"
        IMPORTED_SONAME "${soname}"
        INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")

    add_library(weft::weft_static STATIC IMPORTED ${ARGN})
    set_target_properties(weft::weft_static PROPERTIES
        IMPORTED_LOCATION "${static_library}"
        INTERFACE_INCLUDE_DIRECTORIES "${include_dir}"
        INTERFACE_LINK_LIBRARIES "pthread;m;dl")

    # A program needs the hooks even if it calls none of them itself, which is when a linker would drop them.
    add_library(weft::hooks SHARED IMPORTED ${ARGN})
    set_target_properties(weft::hooks PROPERTIES
        IMPORTED_LOCATION "${lib_dir}/libweft_hooks.so"
        IMPORTED_SONAME libweft_hooks.so
        INTERFACE_LINK_OPTIONS "-Wl,--push-state,--no-as-needed;${lib_dir}/libweft_hooks.so;-Wl,--pop-state"
        INTERFACE_LINK_LIBRARIES weft::weft)
endfunction()
