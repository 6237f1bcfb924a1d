# For add_subdirectory and FetchContent: has Cargo build weft, and defines the targets of the installed package.
cmake_minimum_required(VERSION 4.4)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(weft VERSION ${version} LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "CMake builds weft only for Linux: see docs/platforms.md")
endif()

find_program(WEFT_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT WEFT_CARGO)
    message(FATAL_ERROR "cargo is missing: install Rust, or use weft's binary archive with find_package")
endif()

set(WEFT_CARGO_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds weft")
set(WEFT_RUST_TARGET "" CACHE STRING "Rust's name for the platform, in a cross build")

set(cargo_options --release --workspace --locked --target-dir "${WEFT_CARGO_DIR}")
if(WEFT_RUST_TARGET)
    list(APPEND cargo_options
        --target ${WEFT_RUST_TARGET} --config "target.${WEFT_RUST_TARGET}.linker='${CMAKE_C_COMPILER}'")
elseif(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "This is a cross build: set WEFT_RUST_TARGET, as in aarch64-unknown-linux-gnu")
endif()

get_filename_component(built "${WEFT_CARGO_DIR}/${WEFT_RUST_TARGET}/release" ABSOLUTE)
set(soname libweft.so.${PROJECT_VERSION_MAJOR})
set(sealed "${PROJECT_BINARY_DIR}/libweft.a")

# Cargo alone knows whether the libraries are out of date, so it is always asked.
add_custom_target(weft_cargo
    COMMAND "${WEFT_CARGO}" build ${cargo_options}
    BYPRODUCTS "${built}/${soname}" "${built}/libweft.a" "${built}/libweft_hooks.so"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)

add_custom_command(OUTPUT "${sealed}"
    COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}"
        sh "${PROJECT_SOURCE_DIR}/packaging/seal.sh" "${built}/libweft.a" "${sealed}"
    DEPENDS "${built}/libweft.a"
    VERBATIM)
add_custom_target(weft_sealed DEPENDS "${sealed}")
add_dependencies(weft_sealed weft_cargo)

include(packaging/weft-targets.cmake)
_weft_add_targets("${PROJECT_SOURCE_DIR}/include" "${built}" "${sealed}" ${soname} GLOBAL)
add_dependencies(weft::weft weft_cargo)
add_dependencies(weft::hooks weft_cargo)
add_dependencies(weft::weft_static weft_sealed)
