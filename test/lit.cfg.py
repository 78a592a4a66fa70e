# ruff: noqa: F821 (lit defines `config`)
import os
import shlex

import lit.formats

config.name = "Kernproof"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".cu", ".cl", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.kernproof_build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [
        os.path.join(config.kernproof_build_dir, "bin"),
        config.llvm_tools_dir,
        config.environment["PATH"],
    ]
)
config.environment["CUDA_HOME"] = config.cuda_root
config.environment["CUDA_PATH"] = config.cuda_root  # CMake looks here.

if " " in config.kernproof_build_dir:
    config.available_features.add("space-in-path")
if os.path.exists("/dev/nvidiactl"):
    config.available_features.add("gpu")
    # One test takes all of the device's memory.
    lit_config.parallelism_groups["gpu"] = 1
    config.parallelism_group = "gpu"

plugin = shlex.quote(os.path.join(config.kernproof_build_dir, "lib", "libKernproof.so"))
config.substitutions += [
    ("%opt", f"opt -load-pass-plugin {plugin}"),
    # Device IR as the plugin first sees it. No CUDA header is read, which is quick.
    (
        "%device-ir",
        "clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib"
        " --cuda-path=%{cuda}"
        " -Wno-unknown-cuda-version -include %{src}/test/Inputs/cuda.h -O2"
        " -Xclang -disable-llvm-passes -gline-tables-only -fno-discard-value-names"
        " -S -emit-llvm -o -",
    ),
    ("%{plugin}", plugin),
    ("%{src}", shlex.quote(config.kernproof_source_dir)),
    ("%{build}", shlex.quote(config.kernproof_build_dir)),
    ("%{cuda}", shlex.quote(config.cuda_root)),
]

# lit leaves its own paths bare, which fails in a checkout whose path has a space.
outside_quotes = r"""(?=(?:[^"']|"[^"]*"|'[^']*')*$)"""
config.substitutions += [(rf"{path}\b{outside_quotes}", f"'{path}'") for path in ("%s", "%S", "%t")]
