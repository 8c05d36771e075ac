"""The controller's entry point, which `python -m labeler` runs."""

import asyncio
import os
import sys

from . import controller, logs
from .settings import Settings, SettingsError


def main() -> int:
    logs.configure()
    try:
        asyncio.run(controller.run(Settings.from_env(os.environ)))
    except SettingsError as error:
        logs.log.error(str(error))
        return 2
    except Exception as error:  # Log it as a JSON line, like everything else in the pod's log.
        logs.log.exception(f"Stopped: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
