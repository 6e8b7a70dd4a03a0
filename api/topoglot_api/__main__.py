"""Where the `topoglot` program starts."""

import os
import signal


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(1))  # There is nothing to tidy up yet.
    from topoglot_api import cli

    cli.main()


if __name__ == "__main__":
    main()
