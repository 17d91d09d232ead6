"""Refusing, before any long work, an output that cannot be written or would replace something else."""

from collections.abc import Iterable
from pathlib import Path

from clearwell.errors import ClearwellError


def check_model_output(out: Path, inputs: Iterable[Path]) -> None:
    """As `check_output`, and an existing file of another kind is not replaced by a model."""
    check_output(out, inputs)
    if out.exists() and out.suffix.lower() != ".cwm":
        from clearwell.sensor import load

        try:
            load(out)
        except ClearwellError:
            raise ClearwellError(
                f"{out} exists and is not a model file. Choose an --out that ends in .cwm."
            ) from None


def check_csv_output(out: Path, inputs: Iterable[Path]) -> None:
    check_output(out, inputs)
    if out.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".cwm", ".html"):
        raise ClearwellError(
            f"--out {out}: the table is written as CSV, which Excel opens. Use {out.stem}.csv."
        )


def check_page_output(out: Path, inputs: Iterable[Path], option: str) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise ClearwellError(f"{option} {out}: it is written as a web page. Give a name that ends in .html.")
    check_output(out, inputs)


def check_output(out: Path, inputs: Iterable[Path]) -> None:
    """It must be writable, and none of the `inputs`."""
    from clearwell.files import check_writable

    check_writable(out)
    for path in inputs:
        if out.exists() and path.exists() and out.samefile(path):
            raise ClearwellError(f"Writing {out} would replace the input {path}. Choose another --out.")
