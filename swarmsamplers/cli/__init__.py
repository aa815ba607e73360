"""The ``swarmsamplers`` command."""

import gc
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import TextIO, cast

from swarmsamplers._extras import needs_extra
from swarmsamplers._printable import PrintableStream, printable
from swarmsamplers.cli.parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status. A fault of the input is one line on standard error."""
    parser = build_parser()
    # argparse takes -inf for an option, but nothing that holds a space.
    words = [" -inf" if word == "-inf" else word for word in (sys.argv[1:] if argv is None else argv)]
    args, unknown = parser.parse_known_args(words)
    if unknown:  # argparse would repeat them in full, and one may be a storage with its password
        shown = (re.sub(r"(?s)[=:].*", "...", word) for word in unknown)
        parser.error(f"unrecognized arguments: {' '.join(shown)}")
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace", line_buffering=True)  # for column names on a narrow code page
    try:
        # Before the imports, which take a second or two.
        if args.command == "predict" and not args.run.exists():
            raise FileNotFoundError(
                f"There is no folder or file {args.run}. Give the --out folder of a tune, or a saved model."
            )
        for table in args.table, getattr(args, "test", None):
            if table is not None and not table.is_file():
                raise FileNotFoundError(f"There is no file {table}.")
        with needs_extra("models"), _kept_for_good(argv is None):
            command = import_module(f"swarmsamplers.cli.{args.command}")
        os.environ["RAY_COLOR_PREFIX"] = "0"  # this stream would spell out the colour codes of Ray's messages
        with redirect_stdout(cast(TextIO, PrintableStream(sys.stdout))):
            command.run(args)
    except KeyboardInterrupt:
        print(f"\nStopped. {args.after_stop}".rstrip(), file=sys.stderr)
        return 130
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(printable(f"error: {' '.join(str(error).splitlines())}"), file=sys.stderr)
        return 1
    return 0


@contextmanager
def _kept_for_good(own_process: bool) -> Iterator[None]:
    """Spare the garbage collector the libraries' objects. Walking them takes a tenth of a short command."""
    if not own_process:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
