"""Write stand-ins for what an installation fetches: `make-packages FOLDER` gives it wheels/, simple/ and git/.

They have the real ones' names and conflicts: vLLM asks for another torch than vllm-ascend, and the two tritons share a
folder. pip, git and the compilers are real.
"""

from __future__ import annotations

import subprocess
import sys
import zipfile
from pathlib import Path

COMMAND = "import sys\n\nsys.path.insert(0, '/opt/lab')\nfrom standin.main import main\n"
NEEDS_CANN = (
    "import os\nif 'ATB_HOME_PATH' not in os.environ: raise OSError('libatb.so: cannot open shared object file')\n"
)
STACKS = {"0.23.0": ("2.10.0", "2.10.0.post4", "3.2.2"), "0.18.0": ("2.9.0", "2.9.0", "3.2.0")}

# A build backend that notes its environment, waits while /tmp/hold-build exists, and runs build.sh.
_BACKEND = """
import json, os, runpy, subprocess, time
from pathlib import Path

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    with open("builds.jsonl", "a") as log:
        print(json.dumps(dict(os.environ)), file=log)
    while {waits} and os.path.exists("/tmp/hold-build"):
        time.sleep(0.1)
    if os.path.exists("build.sh"):
        subprocess.run(["sh", "-e", "build.sh"], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], text=True).strip()
    write = runpy.run_path("/usr/local/bin/make-packages")["write_wheel"]
    return write(Path(wheel_directory), {name!r}, {version!r}.format(commit), {{"{name}.pth": os.getcwd()}}).name
"""
_COMPILE = """
"${CC:-gcc}" -c operators.c
"${CXX_COMPILER:-g++}" -shared -fPIC -o vllm_ascend/vllm_ascend_C.so binding.cpp
"""
# The hosts have no Python.h, so PyModuleDef is spelt out.
_BINDING = """
namespace at {{ void empty(); }}
static struct {{ long head[5]; const char *name; void *rest[7]; }} definition = {{{{1}}, "vllm_ascend_C"}};
extern "C" void *PyModuleDef_Init(void *);
extern "C" void *PyInit_vllm_ascend_C() {{ {}; return PyModuleDef_Init(&definition); }}
"""
_BUILD_IMAGE = """
echo "$*" > /tmp/build-image-arguments
base=$(docker images --format '{{.Repository}}:{{.Tag}}' quay.io/ascend/vllm-ascend | head -1)
printf 'FROM %s\\nCOPY site /usr/lib/python3/dist-packages\\nCOPY bin /usr/local/bin\\n' "$base" |
  DOCKER_BUILDKIT=0 docker build -t "vllm_ms_$(date +%Y%m%d)" -f - .
"""
_MINDSPORE = """#!/usr/bin/env python3
import os, sys
sys.path.insert(0, "/opt/lab")
from standin.main import main
is_old, yaml = {is_old}, os.environ.get("MINDFORMERS_MODEL_CONFIG")
assert os.environ["vLLM_MODEL_BACKEND" if is_old else "VLLM_MS_MODEL_BACKEND"] == "MindFormers"
assert os.path.isfile(yaml) if is_old else yaml is None
if is_old:
    assert sys.argv[1:3] == ["vllm.entrypoints.openai.api_server", "--model"]
    sys.argv[1:3] = ["serve"]
sys.exit(main())
"""


def write_wheel(
    folder: Path, name: str, version: str, files: dict[str, str], *requires: str, tag: str = "py3-none-any"
) -> Path:
    info = f"{name}-{version}.dist-info"
    head = f"Metadata-Version: 2.1\nName: {name.replace('_', '-')}\nVersion: {version}\n"
    files = {
        **files,
        f"{info}/METADATA": head + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **({f"{info}/entry_points.txt": "[console_scripts]\nvllm = vllm:main\n"} if name == "vllm" else {}),
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, content in files.items():
            wheel.writestr(member, content)
    return path


def make_wheels(top: Path) -> None:
    folder = top / "wheels"
    folder.mkdir(parents=True)
    for release, (torch, torch_npu, triton) in STACKS.items():
        write_wheel(
            folder,
            "vllm",
            release,
            {"vllm/__init__.py": COMMAND},
            "torch==2.11.0",
            "triton",
            "x86-only; platform_machine == 'x86_64'",
        )
        write_wheel(
            folder,
            "vllm_ascend",
            release,
            {"vllm_ascend/__init__.py": ""},
            f"torch=={torch}",
            f"torch-npu=={torch_npu}",
            f"triton-ascend=={triton}",
            "arctic-inference==0.1.1",
        )
        write_wheel(folder, "torch_npu", torch_npu, {"torch_npu/__init__.py": NEEDS_CANN})
        write_wheel(folder, "triton_ascend", triton, {"triton/__init__.py": "BACKEND = 'ascend'"})
    write_wheel(folder, "torch_npu", "2.9.0.post1", {"torch_npu/__init__.py": NEEDS_CANN})
    write_wheel(folder, "triton", "3.6.0", {"triton/__init__.py": "BACKEND = 'cuda'"})
    write_wheel(folder, "tomli", "2.0", {"tomli.py": "from tomllib import load"})
    for version in ("2.9.0", "2.10.0", "2.11.0"):
        for cpu in ("x86_64", "aarch64"):
            write_wheel(folder, "torch", version, {"torch/__init__.py": ""}, tag=f"cp311-cp311-manylinux_2_28_{cpu}")
    empty = "modelscope=1.0 x86_only=1.0 cmake=4.0 setuptools=80.9.0 setuptools=82.0.0 numpy=1.26.4 numpy=2.2.0"
    for name, version in (each.split("=") for each in [*empty.split(), "opencv_python_headless=4.11.0.86"]):
        write_wheel(folder, name, version, {})
    for wheel in folder.iterdir():
        page = top / "simple" / wheel.name.partition("-")[0].replace("_", "-") / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        with page.open("a") as file:
            print(f'<a href="../../wheels/{wheel.name}">{wheel.name}</a>', file=file)


def _commit(repository: Path, ref: str, files: dict[str, str]) -> None:
    for name, content in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(content)
        (repository / name).chmod(0o755)
    script = 'git init -q; git add -A; git -c user.name=lab -c user.email=@ commit -qm "$0"; git tag "$0"'
    subprocess.run(["sh", "-ec", script, ref], cwd=repository, check=True)


def make_repositories(top: Path) -> None:
    project = '[build-system]\nrequires = ["cmake", "setuptools", "torch=={}"]\n'
    project += 'build-backend = "backend"\nbackend-path = ["."]\n'
    vllm = {
        "pyproject.toml": project.format("2.11.0"),
        "backend.py": _BACKEND.format(name="vllm", version="0.19.1+empty", waits=False),
        "requirements/common.txt": "numpy>=2\n",
        "vllm/__init__.py": COMMAND,
    }
    _commit(top / "git/vllm", "v0.19.1", vllm)
    plugin = {
        "pyproject.toml": project.format("2.9.0"),
        "backend.py": _BACKEND.format(name="vllm_ascend", version="0.19.1rc2.dev0+g{}", waits=True),
        "requirements.txt": "torch==2.9.0\ntorch-npu==2.9.0\ntriton-ascend==3.2.0\n",
        "vllm_ascend/__init__.py": "",
        "build.sh": _COMPILE,
        "operators.c": "int add(int a, int b) { return a + b; }\n",
        "binding.cpp": _BINDING.format(""),
        "vllm_ascend/_cann_ops_custom/vendors/vllm-ascend/bin/set_env.bash": "export ASCEND_CUSTOM_OPP_PATH=sourced\n",
    }
    _commit(top / "git/vllm-ascend", "v0.19.1rc1", plugin)
    _commit(top / "git/vllm-ascend", "broken", {"binding.cpp": _BINDING.format("at::empty()")})
    _commit(top / "git/vllm-ascend", "uncompilable", {"binding.cpp": '#include "acl/acl.h"\n'})
    for ref, version in (("r0.3.0", "0.3.0"), ("v0.5.1", "0.5.1")):
        program = _MINDSPORE.format(is_old=version == "0.3.0")
        files = {
            "build_image.sh": _BUILD_IMAGE,
            "site/vllm_mindspore.dist-info/METADATA": f"Name: vllm_mindspore\nVersion: {version}\n",
            "site/vllm_mindspore/entrypoints.py": program,
            "bin/vllm": "#!/bin/sh\nexit 1\n",
            "bin/vllm-mindspore": program,
        }
        _commit(top / "git/vllm-mindspore", ref, files)


if __name__ == "__main__":
    make_wheels(Path(sys.argv[1]))
    make_repositories(Path(sys.argv[1]))
