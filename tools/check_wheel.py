"""Checks that the installed rstream is a whole wheel, which runs on the zstd that it carries."""

import sys
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import rstream

CHECKOUT = Path(__file__).resolve().parent.parent


def check_files(files: list[Path]) -> None:
    package = Path(rstream.__file__).parent
    assert package != CHECKOUT / "rstream", "this is the checkout, not an installed wheel"
    missing = [
        str(source.relative_to(CHECKOUT))
        for source in (CHECKOUT / "rstream").rglob("*")
        if source.is_file()
        and source.suffix not in (".pyx", ".pxd", ".pyc", ".so")
        and not (package.parent / source.relative_to(CHECKOUT)).exists()
    ]
    assert not missing, f"pyproject.toml leaves out {missing}"
    assert any(file.name == "LICENSE.zstd" for file in files), "zstd's licence is missing"


def check_zstd(files: list[Path]) -> None:
    bundled = {file.resolve() for file in files if file.name.startswith("libzstd")}
    assert bundled, "the wheel carries no zstd: it was not repaired"
    if sys.platform == "linux":
        maps = Path("/proc/self/maps").read_text()
        assert all(str(library) in maps for library in bundled), f"{bundled} is not loaded"


def check_compression() -> None:
    notes = [
        b"parcel %x was left with a neighbour%s. " % (n**3, b"!" * (n % 7)) for n in range(50_000)
    ]
    with TemporaryDirectory() as directory:
        with rstream.open(directory, sync="never") as store:
            for note in notes:
                store.xadd("s", {"note": note})
        with rstream.open(directory) as store:
            assert [fields[b"note"] for _, fields in store.xrange("s")] == notes
            assert store.memory_usage("s") < sum(map(len, notes)) / 2


if __name__ == "__main__":
    installed = [Path(file.locate()) for file in distribution("rstream-embedded").files]
    check_files(installed)
    check_zstd(installed)
    check_compression()
    print(f"rstream {rstream.__version__} is whole, and runs on the zstd that it carries")
